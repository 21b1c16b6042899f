import pytest
from standardwebhooks import Webhook

from rota_notifier.senders.slack import mrkdwn
from tests.support.sink import HANG_UP, Reply, Sink
from tests.support.waiting import until

SECRET = "whsec_" + "c2VjcmV0" * 4


async def posting_to(world, sink, kind="webhook"):
    secret = {"secret": SECRET} if kind == "webhook" else {}
    connection = await world.connection(kind=kind, url=f"{sink.url}/private", **secret)
    return await world.routine(deliver_to=[connection.id])


async def test_mail_waits_out_an_outage_and_says_why(desk):
    desk.smtp.stop()
    routine = await desk.scheduled()
    run_ids = [await desk.succeed(routine, f"Result {number}") for number in range(3)]
    async with desk.notifier():
        for run_id in run_ids:
            assert (await desk.delivery(run_id, "cannot be reached")).status == "pending"
        desk.smtp.start()
        await desk.settled()

    assert [mail.text.splitlines()[0] for mail in desk.smtp.mails] == [
        f"Result {number}" for number in range(3)
    ]


async def test_a_mail_that_is_put_off_or_refused_holds_up_no_other(desk, world):
    desk.smtp.refusals += ["451 Greylisted", "550 No such user"]
    routine = await desk.scheduled()
    for number in range(3):
        await desk.succeed(routine, f"Result {number}")

    await desk.settle()

    put_off, refused, plain = await world.rows("deliveries")
    assert (put_off.status, put_off.tries, plain.status) == ("delivered", 2, "delivered")
    assert refused.status == "failed" and "550 No such user" in refused.message


async def test_a_webhook_is_signed_and_keeps_its_id_through_retries(desk, world, sink):
    sink.script(Reply(500), HANG_UP, Reply(200, "x" * 100_000))
    run_id = await desk.succeed(await posting_to(world, sink), "Grüße", hops=1)

    await desk.settle()

    assert len(sink.requests) == 3
    assert len({(each.headers["webhook-id"], each.body) for each in sink.requests}) == 1
    last = sink.requests[-1]
    data = Webhook(SECRET).verify(last.body, last.headers)["data"]
    assert (data["run_id"], data["result"], last.headers["rota-hops"]) == (run_id, "Grüße", "2")
    assert (await world.one("deliveries")).status == "delivered"


async def test_a_slow_receiver_keeps_its_cap_and_blocks_nobody(desk, world, sink):
    with Sink() as slow:
        slow.hold()
        stuck, quick = await posting_to(world, slow), await posting_to(world, sink)
        for _ in range(10):
            await desk.succeed(stuck)
        async with desk.notifier(), desk.notifier():
            await until(lambda: len(slow.requests) >= 4)
            await desk.delivery(await desk.succeed(quick), status="delivered")
            assert len(slow.requests) == 4
            slow.release()
            await desk.settled()
        assert len({each.headers["webhook-id"] for each in slow.requests}) == 10


async def test_a_dead_notifiers_destination_is_taken_over(desk, world, sink):
    routine = await posting_to(world, sink)
    await world.sql(
        "INSERT INTO destinations (id, holder, due_at) VALUES (%(id)s, 'x', now() + '1 s')",
        id=routine.config["deliver_to"][0],
    )
    await desk.succeed(routine)

    await desk.settle()

    assert len(sink.requests) == 1


async def test_a_destination_is_given_up_only_after_days_and_its_routines_creator_is_told(
    desk, world, sink
):
    sink.default = Reply(429, headers={"Retry-After": "600"})
    routine = await posting_to(world, sink)
    first = await desk.succeed(routine)
    await desk.succeed(routine)
    async with desk.notifier():
        await desk.delivery(first, "answered 429")
        await until(lambda: world.sql("SELECT FROM destinations WHERE due_at > now() + '9 min'"))
        await world.sql(
            "UPDATE deliveries SET created_at = now() - '4 days'::interval,"
            " next_try_at = now() - '4 days'::interval"
        )
        await world.sql("UPDATE destinations SET failures = 20, due_at = now()")
        await desk.settled()

    assert ["gave up" in d.message for d in await world.rows("deliveries", kind="webhook")] == [
        1,
        1,
    ]
    [mail] = desk.smtp.mails
    assert "could not deliver" in mail.subject and "/private" not in mail.text


async def test_an_address_that_the_guard_refuses_is_not_called(desk, world, sink):
    run_id = await desk.succeed(await posting_to(world, sink))
    async with desk.notifier(egress_allow=[]):
        await desk.delivery(run_id, "try again")
    assert sink.requests == []


async def test_slack_gets_messages_in_order_that_mention_nobody(desk, world, sink):
    sink.script(
        Reply(429, headers={"Retry-After": "1"}), Reply(), Reply(410, "channel_is_archived")
    )
    routine = await posting_to(world, sink, "slack")
    await desk.succeed(routine, "First <!channel> <@U123> @here")
    second = await desk.succeed(routine, "Second")

    await desk.settle()

    sent = sink.requests[1].json()
    assert "First" in sent["text"] and not sent["unfurl_links"] and not sent["unfurl_media"]
    assert not any(mention in sent["text"] for mention in ("<!", "<@", "@here"))
    refused = await world.one("deliveries", run_id=second, kind="slack")
    assert refused.status == "failed" and "channel_is_archived" in refused.message


async def test_slack_is_told_of_a_result_that_is_cut_short_or_came_from_echo(desk, world, sink):
    await desk.succeed(await posting_to(world, sink, "slack"), "Long. " * 2000, model="echo")

    await desk.settle()

    text = sink.requests[0].json()["text"]
    assert "cut short" in text and "not an AI" in text


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("# Orders\n**Two** _new_ ~~old~~", "*Orders*\n*Two* _new_ ~old~"),
        ("- a\n  1. b\n  2. c\n- d", "• a\n    1. b\n    2. c\n• d"),
        ("[a > b](https://example.org/?a=1&b=|)", "<https://example.org/?a=1&amp;b=%7C|a &gt; b>"),
        ("[x](!channel) &lt;!here&gt; `<!here>`", "[x](!channel) &lt;!here&gt; `&lt;!here&gt;`"),
        ("|a|b|\n|-|-|\n|1|2|", "*a*  |  *b*\n1  |  2"),
        ("> kim@example.org", "> kim@example.org"),
        ("https://example.org/@kim @kim", "https://example.org/@kim @\u200bkim"),
    ],
)
def test_markdown_becomes_slacks_markup(written, shown):
    assert mrkdwn(written) == shown
