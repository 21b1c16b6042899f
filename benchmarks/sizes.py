"""Webhook bodies and emails at their usual size, and at ten and a hundred times that.

Time that grows faster than size shows a step that is not linear.
"""

import json
import statistics
import time
from email.message import EmailMessage

from benchmarks import measuring
from benchmarks.contenders import ROOMY
from rota.inboxes import reader
from rota.service_names import SERVICES
from tests.support.waiting import eventually

TIMES = (1, 10, 100)
_SENTENCE = "Bitte senden Sie die zwei Lampen für Bestellung 1042 an die neue Adresse. "


def _order(times):
    """About 2 KB a time."""
    line = {"sku": "LAMP-1042", "count": 2, "price": 19.5, "tags": ["brass"], "note": _SENTENCE}
    return json.dumps({"order": 1042, "lines": [line] * 14 * times}).encode()


def _plain(message, times):
    message.set_content(f"{_SENTENCE}\n" * 40 * times)


def _html(message, times):
    row = f'<tr><td style="color: #333"><a href="https://example.com/1">{_SENTENCE}</a></td></tr>\n'
    message.set_content(f"<table>{row * 150 * times}</table>", subtype="html")


def _attached(message, times):
    _plain(message, 1)
    scan = bytes(range(256)) * 800 * times
    message.add_attachment(scan, maintype="image", subtype="png", filename="scan.png")


EMAILS = {"Plain email": _plain, "HTML email": _html, "Email with an attachment": _attached}


def _email(fill, times):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.org", "b@example.com", "Lampen"
    fill(message, times)
    return bytes(message)


def reading_milliseconds(raw):
    began = time.process_time()
    assert "Lampen für" in reader.read(raw).input()["text"]
    return (time.process_time() - began) * 1000


def webhook_milliseconds(stack, running, routine, body, calls):
    """The six services' CPU for one call, until its run has ended."""
    succeeded = "SELECT count(*) FROM runs WHERE status = 'succeeded'"
    pids = [pid for name in SERVICES for pid in stack.pids(name)]
    wanted, cpu = running.value(succeeded) + calls, measuring.cpu_seconds(*pids)
    measuring.call_each([routine] * calls, body)
    eventually(lambda: running.value(succeeded) == wanted, "a run for each call")
    return (measuring.cpu_seconds(*pids) - cpu) / calls * 1000


def show(title, inputs, measure, rounds):
    figures = measuring.interleaved(inputs, measure, rounds)
    medians = [statistics.median(figures[each]) for each in inputs]
    pairs = zip(inputs, medians, strict=True)
    cells = "".join(f"{len(each) / 1000:10,.0f} KB{took:8,.2f} ms" for each, took in pairs)
    print(f"  {title:28}{cells}   {medians[1] / medians[0]:.1f}x at ten times", flush=True)


def main(arguments=None):
    options = measuring.options_of(__doc__, arguments, calls=100, rounds=5)
    print("\nCPU for an input of the usual size, and of ten and a hundred times that")
    with (
        measuring.rota_up() as stack,
        stack.account(limits=ROOMY) as account,
        measuring.running_of(stack) as running,
    ):
        routine = account.routine(batch_size=1, notify="never")
        show(
            "Webhook to finished run",
            [_order(times) for times in TIMES],
            lambda body: webhook_milliseconds(stack, running, routine, body, options.calls),
            options.rounds,
        )
    for title, fill in EMAILS.items():
        emails = [_email(fill, times) for times in TIMES]
        show(f"{title}, read", emails, reading_milliseconds, options.rounds)


if __name__ == "__main__":
    main()
