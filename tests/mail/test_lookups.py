"""What the API and the runner ask of an inbox."""

import json
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy

import pytest

from rota.inboxes import lookup, replies
from rota.inboxes.inbox import InboxError
from rota.routines import EmailStart
from rota.tools import InDoubt, NotSent
from tests.mail.providers import ADDRESS
from tests.support.dovecot import letter
from tests.support.sink import HANG_UP


async def origin_of(desk, mailbox, message, **start):
    routine = await desk.routine(**start)
    mailbox.deliver(message)
    await desk.check()
    [row] = await desk.triggers(routine)
    return row.origin


def question():
    headers = {"message_id": f"<{'long' * 30}@example.org>", "references": "<first@example.org>"}
    return letter(subject="Théière", reply_to="other@example.net", **headers)


def assert_answers(reply):
    asked = str(question()["message-id"]).strip()
    assert (reply["from"], reply["to"], reply["subject"]) == (
        ADDRESS,
        "kim@example.org",
        "Re: Théière",
    )
    assert reply["in-reply-to"].strip() == asked
    assert reply["references"].split() == ["<first@example.org>", asked]
    assert (reply["auto-submitted"], reply["rota-hops"]) == ("auto-replied", "1")
    assert reply.get_content().strip() == "Voilà"


async def answer(desk, origin):
    return await replies.reply(desk.db, desk.egress, origin, "Voilà", hops=1, seed="call")


async def test_run_now_takes_the_latest_email_that_matches(desk, any_mailbox):
    connection = await desk.connect(any_mailbox)
    start = EmailStart(kind="email", connection_id=connection.id, subject_words="refund")
    assert await lookup.latest_matching(desk.db, desk.egress, start) is None

    for age, subject in [(3, "Refund one"), (2, "Refund two"), (1, "Lunch")]:
        any_mailbox.deliver(letter(subject=subject), arrived=datetime.now(UTC) - timedelta(age))
    found = await lookup.latest_matching(desk.db, desk.egress, start)
    assert json.loads(found.input)["subject"] == "Refund two"


async def test_a_replay_fetches_filtered_mail_again(desk, any_mailbox):
    await desk.connect(any_mailbox)
    origin = await origin_of(desk, any_mailbox, letter("Private"), senders="example.net")
    for ref in (origin["ref"], "0:1"):
        found = await lookup.fetch_again(desk.db, desk.egress, origin | {"ref": ref})
        assert json.loads(found.input)["text"] == "Private"
    another = origin | {"ref": "0:1", "fingerprint": "of another email with that Message-ID"}
    assert await lookup.fetch_again(desk.db, desk.egress, another) is None


async def test_attachments_can_be_read_after_the_email_has_left_the_inbox(desk, gmail):
    await desk.connect(gmail)
    message = letter()
    message.add_attachment("thé;2", charset="iso-8859-1", filename="order.csv")
    message.add_attachment(letter("Inner"), filename="forwarded.eml")
    origin = await origin_of(desk, gmail, message)
    gmail.mails.clear()

    async def content(name):
        data, charset = await lookup.attachment(desk.db, desk.egress, origin, name)
        return data.decode(charset).strip()

    assert await content("order.csv") == "thé;2"
    assert (await content("forwarded.eml")).endswith("Subject: A question\n\nInner")
    with pytest.raises(InboxError, match=r"order\.csv, forwarded\.eml"):
        await content("other.csv")


async def test_an_imap_inbox_replies_through_its_smtp_server(desk, mailbox, smtp):
    connection = await desk.connect(mailbox, smtp_url=smtp.url, address=ADDRESS)
    assert "can read" in await lookup.check(desk.db, desk.egress, connection)
    assert await answer(desk, await origin_of(desk, mailbox, question())) == "kim@example.org"
    [sent] = smtp.mails
    assert_answers(sent.message)


@pytest.mark.parametrize(
    ("headers", "sender"),
    [
        ({}, "support@example.com"),
        ({"delivered_to": "desk@example.com"}, "desk@example.com"),
        ({"to": "support@example.com, boss@example.com"}, None),
    ],
)
async def test_an_inbox_with_no_address_replies_as_it_was_written_to(
    desk, mailbox, smtp, headers, sender
):
    await desk.connect(mailbox, smtp_url=smtp.url)
    origin = await origin_of(desk, mailbox, letter(**headers))
    if sender:
        await answer(desk, origin)
        assert [sent.message["from"] for sent in smtp.mails] == [sender]
    else:
        with pytest.raises(NotSent, match="an address for replies"):
            await answer(desk, origin)


async def test_an_imap_inbox_with_no_smtp_server_says_so(desk, mailbox):
    await desk.connect(mailbox, address=ADDRESS)
    with pytest.raises(NotSent, match="smtp_url"):
        await answer(desk, await origin_of(desk, mailbox, question()))


async def test_a_provider_replies_in_the_thread(desk, provider):
    await desk.connect(provider, address=None)
    origin = await origin_of(desk, provider, question())
    await answer(desk, origin)
    [(raw, thread)] = provider.sent
    assert_answers(message_from_bytes(raw, policy=policy.default))
    assert thread == {"gmail": f"thread-{origin['ref']}", "outlook": None}[provider.kind]


@pytest.mark.parametrize(("status", "trouble"), [(0, InDoubt), (503, InDoubt), (429, NotSent)])
async def test_a_reply_is_never_sent_again(desk, provider, status, trouble):
    await desk.connect(provider)
    origin = await origin_of(desk, provider, question())
    provider.send_answer = provider.error(status, "no") if status else HANG_UP
    with pytest.raises(trouble):
        await answer(desk, origin)
    assert len(provider.sent) == 1
