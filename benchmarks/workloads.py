"""The four workloads that Rota and its peers share. Each takes a contender and gives one figure."""

import http.client
import random
import re
import secrets
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import stamps
from benchmarks.contenders import DUE_AT_ONCE
from rota_cli.embedded.ports import HOST
from tests.support.waiting import eventually

CONNECTIONS, LOAD_SECONDS, IDLE_CALLS, LONGEST_SECONDS = 64, 5, 60, 300
BODY = b'{"order": 1042, "total": 19.5, "note": "' + b"x" * 982 + b'"}'


def load(running, seconds=LOAD_SECONDS):
    """Call every path in turn, as fast as answers come. Returns the answers and the time taken."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s"]
    command += ["-s", Path(__file__).with_name("calls.lua"), f"http://{HOST}:{running.port}"]
    report = subprocess.check_output(
        [*command, "--", secrets.token_hex(4), *running.paths], text=True
    )
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    answered, took = re.search(r"(\d+) requests in ([\d.]+)s", report).groups()
    return int(answered), float(took)


def drain(contender, running):
    deadline = time.monotonic() + LONGEST_SECONDS
    while not contender.is_drained(running):
        assert time.monotonic() < deadline, f"{contender.name} did not finish its work."
        time.sleep(0.1)


def accepted_per_second(contender):
    with contender.running(workers=False) as running:
        load(running, 1)
        time.sleep(0.5)  # For the calls that were in flight when wrk stopped.
        before = running.value(contender.stored)
        answered, took = load(running)
        assert running.value(contender.stored) - before >= answered, "Calls were not stored."
    return answered / took


def finished_per_second(contender):
    with contender.running() as running:
        return throughput(contender, running)


def throughput(contender, running):
    load(running, 1)
    time.sleep(0.5)
    drain(contender, running)
    before, began = running.value(contender.finished), time.monotonic()
    answered, _ = load(running)
    drain(contender, running)
    took = time.monotonic() - began
    assert running.value(contender.finished) - before >= answered, "Calls were not run."
    return answered / took


def idle_milliseconds(contender):
    with stamp_file() as path, contender.running(stamps=path, prompt=True) as running:
        return latency(running, path)


def latency(running, path, calls=IDLE_CALLS):
    """The median from sending a call to its job's first line, after twenty calls to warm up."""
    chance, waits = random.Random(1), []
    with closing(http.client.HTTPConnection(HOST, running.port)) as connection:
        for _ in range(20 + calls):
            before = len(stamps.read(path))
            headers = {"Content-Type": "application/json", "Idempotency-Key": secrets.token_hex(8)}
            sent = time.time()
            connection.request("POST", chance.choice(running.paths[:10]), BODY, headers)
            answer = connection.getresponse()
            assert answer.status == 200, answer.read()
            answer.read()
            time.sleep(chance.uniform(0.06, 0.12))  # Out of step with any peer's polling.
            [started] = eventually(lambda: stamps.read(path)[before:])  # noqa: B023
            waits.append(started - sent)
    return statistics.median(waits[20:]) * 1000


def last_start_seconds(contender):
    """The time is set `lead` seconds ahead, which must leave `settles` seconds after setting up."""
    due = round(time.time() + contender.lead)
    with stamp_file() as path, contender.with_due_times(path, due):
        if is_in_time := time.time() < due - contender.settles:
            eventually(lambda: path.stat().st_size >= 8 * DUE_AT_ONCE, "starts", LONGEST_SECONDS)
        started = stamps.read(path)
    if not is_in_time:
        contender.lead *= 1.5
        return last_start_seconds(contender)
    assert len(started) == DUE_AT_ONCE and min(started) >= due - 0.01, "A job ran twice or early."
    return max(started) - due


@contextmanager
def stamp_file():
    with tempfile.NamedTemporaryFile(prefix="rota-stamps-") as file:
        yield Path(file.name)
