import json

import pytest

from rota import ledger
from rota.inboxes import lookup
from rota.problems import Problem
from rota.routines import EmailStart
from rota.triggers import Objection
from tests.support.dovecot import letter


@pytest.fixture
async def routine(world, mailbox):
    inbox = await world.connection(**mailbox.connection())
    start = {"kind": "email", "connection_id": inbox.id, "subject_words": ["refund"]}
    return await world.routine(start)


@pytest.fixture
def filtered(world, egress, mailbox, routine):
    """Deliver an email, and record it as filtered, with none of its text."""

    async def deliver(subject):
        mailbox.deliver(letter(subject=subject, text=f"The text of {subject}"))
        anything = EmailStart(kind="email", connection_id=routine.inbox_id)
        mail = await lookup.latest_matching(world.db, egress, anything)
        objection = Objection("filtered", "subject", "No match.")
        given = {"input": b"{}", "origin": mail.origin, "key": mail.key, "objection": objection}
        return (await world.offer(routine, **given)).trigger_id

    return deliver


async def text_of(world, trigger_id):
    return json.loads((await world.one("bodies", trigger_id=trigger_id)).input)["text"].strip()


async def test_a_filtered_email_is_fetched_again(world, egress, routine, filtered):
    new = await ledger.replay(world.db, egress, routine, await filtered("hello"))

    assert await text_of(world, new) == "The text of hello"


async def test_in_bulk_only_emails_that_now_pass_are_replayed(world, egress, routine, filtered):
    await filtered("hello")
    await filtered("a refund")

    made = await ledger.replay_many(world.db, egress, routine, ledger.Selection(verdict="filtered"))

    assert [await text_of(world, each) for each in made.trigger_ids] == ["The text of a refund"]
    assert made.left_out == {"still_filtered": 1}


async def test_an_email_that_was_deleted_is_said_to_be_gone(
    world, egress, mailbox, routine, filtered
):
    old = await filtered("hello")
    with mailbox.client() as client:
        client.select_folder("INBOX")
        client.delete_messages(client.search())
        client.expunge()

    with pytest.raises(Problem, match="no longer in its inbox"):
        await ledger.replay(world.db, egress, routine, old)


async def test_a_replay_neither_reads_nor_answers_from_another_members_inbox(
    world, egress, routine, filtered
):
    unread = await filtered("hello")
    read = await ledger.replay(world.db, egress, routine, unread)
    owner = await world.member()
    await world.sql("UPDATE connections SET shared = false, created_by = %(id)s", id=owner.id)

    with pytest.raises(Problem, match="another member's own"):
        await ledger.replay(world.db, egress, routine, unread)
    again = await ledger.replay(world.db, egress, routine, read)
    assert (await world.one("bodies", trigger_id=again)).origin is None
