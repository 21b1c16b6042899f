"""What a check promises, whichever kind of inbox it reads."""

from datetime import UTC, datetime, timedelta

import pytest

from rota import routines
from rota.inboxes import health
from rota_mailwatch.leases import LeaseLost, follow_routines
from tests.support.dovecot import Mailbox, letter


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def letters(*subjects):
    return [letter(subject=str(subject)) for subject in subjects]


def accepted(*subjects):
    return [(str(subject), "accepted") for subject in subjects]


async def make_room(desk, routine):
    """As if every waiting trigger's run had started."""
    await desk.world.sql(
        "UPDATE queues q SET taken = i.accepted FROM intakes i"
        " WHERE q.routine_id = i.routine_id AND q.routine_id = %(id)s",
        id=routine.id,
    )


def renumber(mailbox):
    """Make the stored cursor useless, as a restored or migrated mailbox does."""
    if not isinstance(mailbox, Mailbox):
        return mailbox.expire_cursors()
    with mailbox.client() as client:
        client.create_folder("Restored")
        client.select_folder("Support")
        for uid in reversed(client.search()):
            client.copy([uid], "Restored")
        client.unselect_folder()
        client.delete_folder("Support")
        client.rename_folder("Restored", "Support")
    return None


async def in_a_folder(desk, mailbox):
    """Connect, and return the arguments that deliver to the watched folder."""
    if not isinstance(mailbox, Mailbox):
        await desk.connect(mailbox)
        return {}
    with mailbox.client() as client:
        client.create_folder("Support")
    await desk.connect(mailbox, folder="Support")
    return {"folder": "Support"}


async def test_mail_after_activation_counts_even_before_the_first_check(desk, any_mailbox):
    await desk.connect(any_mailbox)
    any_mailbox.deliver(*letters("before"), arrived=ago(5))
    routine = await desk.routine()
    any_mailbox.deliver(*letters("early"))
    await desk.check()
    any_mailbox.deliver(*letters("later"))
    any_mailbox.deliver(*letters("old, and moved in"), arrived=ago(60))
    await desk.check()

    assert await desk.verdicts(routine) == accepted("early", "later")
    async with desk.db.begin() as tx:
        [state] = (await health.of(tx, [desk.connection.id])).values()
    assert state.checked_at > routine.created_at


async def test_one_watch_serves_each_routine_from_its_own_start(desk, mailbox):
    await desk.connect(mailbox)
    first, draft = await desk.routine(), await desk.routine(state="draft")
    await desk.pass_time(60)
    mailbox.deliver(*letters("one"), arrived=ago(30))
    second = await desk.routine(subject_words="three")
    mailbox.deliver(*letters("two", "three"))
    await desk.check()

    assert await desk.verdicts(first) == accepted("one", "two", "three")
    assert await desk.verdicts(second) == [("two", "subject"), ("three", "accepted")]
    assert await desk.verdicts(draft) == []


@pytest.mark.parametrize(("cause", "verdict"), [("by_member", "paused"), ("failures", "accepted")])
async def test_mail_is_judged_by_the_state_at_its_arrival(desk, mailbox, cause, verdict):
    await desk.connect(mailbox)
    routine = await desk.routine()
    await desk.pass_time(60)
    await desk.world.change(routine, routines.pause, cause)
    await desk.pass_time(60)
    await desk.world.change(routine, routines.activate)
    mailbox.deliver(*letters("before"), arrived=ago(90))
    mailbox.deliver(*letters("during"), arrived=ago(30))
    mailbox.deliver(*letters("after"))
    await desk.check()

    assert await desk.verdicts(routine) == [
        *accepted("before"),
        ("during", verdict),
        *accepted("after"),
    ]


async def test_a_backlog_is_taken_twenty_at_a_time_in_order_across_a_take_over(desk, any_mailbox):
    await desk.connect(any_mailbox)
    routine = await desk.routine()
    await desk.pass_time(600)
    await desk.check()
    for n in range(45):
        any_mailbox.deliver(*letters(n), arrived=ago(100 - 2 * n))

    assert await desk.watch.check() == 0
    assert await desk.verdicts(routine) == accepted(*range(20))
    await desk.take_over()
    await desk.check()
    assert await desk.verdicts(routine) == accepted(*range(45))
    assert await desk.world.rows("unread") == []


async def test_a_watch_that_lost_its_lease_records_nothing(desk, mailbox, monkeypatch):
    await desk.connect(mailbox)
    routine = await desk.routine()
    await desk.check()
    frozen, fetch = desk.watch, desk.watch._inbox.fetch

    async def fetch_slowly(*arguments):
        await desk.take_over()
        return await fetch(*arguments)

    monkeypatch.setattr(frozen._inbox, "fetch", fetch_slowly)
    mailbox.deliver(*letters("one"))
    with pytest.raises(LeaseLost):
        await frozen.check()
    assert await desk.verdicts(routine) == []
    await desk.check()
    assert await desk.verdicts(routine) == accepted("one")


async def test_a_useless_cursor_is_caught_up_by_date_with_nothing_twice(desk, any_mailbox):
    where = await in_a_folder(desk, any_mailbox)
    any_mailbox.deliver(*letters("old"), arrived=ago(600), **where)
    routine = await desk.routine()
    any_mailbox.deliver(*letters("seen"), **where)
    await desk.check()
    any_mailbox.deliver(*letters("a", "b", "c"), **where)
    renumber(any_mailbox)
    await desk.check()
    any_mailbox.deliver(*letters("next"), **where)
    await desk.check()

    assert sorted(await desk.verdicts(routine)) == accepted("a", "b", "c", "next", "seen")


async def test_a_backlog_survives_being_renumbered(desk, mailbox):
    where = await in_a_folder(desk, mailbox)
    routine = await desk.routine()
    await desk.pass_time(86_400)
    mailbox.deliver(*letters(*range(25)), arrived=ago(40_000), **where)
    await (await desk.take_over()).check()
    renumber(mailbox)
    await desk.check()

    assert sorted(await desk.verdicts(routine)) == sorted(accepted(*range(25)))


async def test_mail_for_a_full_queue_waits_its_turn_and_holds_up_no_other(desk, any_mailbox):
    await desk.world.limit(waiting_triggers=2)
    where = await in_a_folder(desk, any_mailbox)
    busy, other = await desk.routine(), await desk.routine(subject_words="4")
    await desk.pass_time(600)
    for n in range(5):
        any_mailbox.deliver(*letters(n), arrived=ago(100 - 2 * n), **where)
    await desk.check()
    assert await desk.verdicts(busy) == accepted(0, 1)
    assert accepted(4)[0] in await desk.verdicts(other)

    renumber(any_mailbox)
    any_mailbox.deliver(*letters(5), **where)
    for _ in range(3):
        await make_room(desk, busy)
        await desk.check()
    assert await desk.verdicts(busy) == accepted(*range(6))
    assert await desk.world.rows("unread") == []


async def test_a_burst_loses_nothing_to_the_waiting_mail_that_shares_its_check(desk, gmail):
    await desk.world.limit(waiting_triggers=1)
    await desk.connect(gmail)
    routine = await desk.routine()
    gmail.deliver(*letters(0, 1, 2))
    await desk.check()
    await desk.world.limit(waiting_triggers=100)
    gmail.deliver(*letters(*range(3, 28)))
    await desk.check()

    assert await desk.verdicts(routine) == accepted(*range(28))


async def test_waiting_mail_that_is_deleted_still_gets_a_verdict(desk, gmail):
    await desk.world.limit(waiting_triggers=1)
    await desk.connect(gmail)
    routine = await desk.routine()
    gmail.deliver(*letters("one"), letter(message_id="<two@example.org>"))
    await desk.check()
    gmail.mails.clear()
    await make_room(desk, routine)
    await desk.check()

    [_, gone] = await desk.triggers(routine)
    assert (gone.key, gone.verdict, gone.reason) == ("two@example.org", "refused", "queue_full")


async def test_an_inbox_is_let_go_once_its_routines_and_their_waiting_mail_are(desk, mailbox):
    await desk.world.limit(waiting_triggers=1)
    await desk.connect(mailbox)
    routine = await desk.routine()
    mailbox.deliver(*letters("one", "two"))
    await desk.check()
    await desk.world.change(routine, routines.delete)
    await desk.check()

    async with desk.db.begin() as tx:
        await follow_routines(tx)
    assert await desk.world.rows("watches") == []


async def test_two_emails_with_one_message_id_are_two_and_a_copy_is_not(desk, mailbox):
    await desk.connect(mailbox)
    routine = await desk.routine()
    one, two = (letter(text, message_id="<same@example.org>") for text in ("One", "Two"))
    mailbox.deliver(one, two, one)
    await desk.check()

    rows = await desk.triggers(routine)
    assert [row.verdict for row in rows] == ["accepted", "accepted", "duplicate"]
    assert {row.key for row in rows} == {"same@example.org"}


async def test_a_forged_copy_does_not_use_up_the_real_email(desk, mailbox):
    await desk.connect(mailbox)
    routine = await desk.routine(senders="example.org")
    [real] = letters("Invoice")
    mailbox.deliver(b"Authentication-Results: mx; dmarc=fail\n" + bytes(real), real)
    await desk.check()

    assert await desk.verdicts(routine) == [("Invoice", "dmarc"), ("Invoice", "accepted")]


async def test_a_routine_that_moves_to_another_inbox_takes_its_mail_from_then(desk, mailbox, gmail):
    await desk.connect(gmail, name="old")
    routine = await desk.routine()
    await desk.pass_time(60)
    await desk.connect(mailbox)
    config = routines.opened(desk.db.secrets, routine)
    config.start.connection_id = desk.connection.id
    await desk.world.change(routine, routines.save, config)
    mailbox.deliver(*letters("before"), arrived=ago(30))
    mailbox.deliver(*letters("after"))
    await desk.check()

    assert await desk.verdicts(routine) == accepted("after")


async def test_of_filtered_mail_only_the_sender_subject_and_class_are_kept(desk, mailbox):
    await desk.connect(mailbox)
    routine = await desk.routine(senders="example.net")
    message = letter("Private", subject="Hello")
    message.add_attachment("Private", filename="private.txt")
    mailbox.deliver(message)
    await desk.check()

    [row] = await desk.triggers(routine)
    assert row.input == {"from": "kim@example.org", "subject": "Hello", "category": "person"}
    assert "rivate" not in repr(row)
    assert await desk.world.rows("emails") == []


async def test_past_mail_bytes_the_text_is_read_wherever_it_stands(desk, any_mailbox):
    await desk.world.limit(mail_bytes=5000)
    await desk.connect(any_mailbox)
    routine = await desk.routine()
    message = letter("Le thé")
    message.add_attachment(b"x" * 50_000, "application", "pdf", filename="big.pdf")
    message.get_payload().reverse()
    any_mailbox.deliver(message)
    await desk.check()

    [row] = await desk.triggers(routine)
    assert (row.input["text"], row.input["attachments"]) == ("Le thé", ["big.pdf"])
    assert row.input["too_large"]
    assert await desk.world.rows("emails") == []


async def test_rubbish_blocks_nothing(desk, any_mailbox):
    await desk.connect(any_mailbox)
    routine = await desk.routine()
    key = b"Message-ID: <" + bytes(range(128, 256)) * 40 + b">\r\nFrom: a@b.c\r\n\r\n\x00"
    any_mailbox.deliver(bytes(range(256)), key, b"\r\n", *letters("fine"))
    await desk.check()

    verdicts = await desk.verdicts(routine)
    assert len(verdicts) == 4
    assert accepted("fine")[0] in verdicts


async def test_an_email_that_the_server_cannot_hand_over_lets_the_rest_pass(desk, gmail):
    await desk.connect(gmail)
    routine = await desk.routine()
    await desk.check()
    gmail.deliver(*letters("stuck", "fine"))
    gmail.broken.add(gmail.log[0])
    for _ in range(3):
        await desk.check()
    assert await desk.verdicts(routine) == accepted("fine")

    gmail.broken.clear()
    await desk.world.sql("UPDATE unread SET retry_at = now()")
    await desk.check()
    assert await desk.verdicts(routine) == accepted("fine", "stuck")


async def test_a_members_own_inbox_serves_nobody_elses_routine(desk, mailbox):
    await desk.connect(mailbox, shared=False)
    own = await desk.routine()
    start = {"kind": "email", "connection_id": desk.connection.id}
    theirs = await desk.world.routine(start, creator=await desk.world.member())
    mailbox.deliver(*letters("one"))
    await desk.check()

    assert (await desk.verdicts(own), await desk.verdicts(theirs)) == (accepted("one"), [])
