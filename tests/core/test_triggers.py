import asyncio

from rota import routines, triggers
from rota.triggers import Objection, Offer

FILTERED = Objection("filtered", "filter", "The filter did not match.")
FORGED = Objection("refused", "bad_signature", "The signature is wrong.")


def verdicts(outcomes):
    return [(outcome.verdict, outcome.reason) for outcome in outcomes]


async def record(world, *offers):
    async with world.db.begin() as tx:
        return await triggers.record(tx, offers)


async def test_racing_replicas_accept_a_delivery_once(world):
    routine = await world.routine()

    outcomes = await asyncio.gather(*(world.offer(routine, key="order-1") for _ in range(8)))

    assert sorted(outcome.verdict for outcome in outcomes) == ["accepted"] + ["duplicate"] * 7
    assert len({outcome.trigger_id for outcome in outcomes}) == 1
    assert (await world.one("triggers", verdict="duplicate")).count == 7


async def test_a_batch_finds_its_own_duplicates_and_keeps_odd_keys_apart(world):
    routine = await world.routine()
    keys = ["a", "a", "a\x00", "a\ud800", "x" * 9000 + "1", "x" * 9000 + "2", None, None]

    outcomes = await record(world, *(Offer(routine.id, "webhook", key=key) for key in keys))

    assert [each.verdict for each in outcomes] == ["accepted", "duplicate"] + ["accepted"] * 6
    accepted = await world.rows("triggers", verdict="accepted")
    assert [trigger.position for trigger in accepted] == [1, 2, 3, 4, 5, 6, 7]


async def test_a_refusal_uses_up_neither_its_delivery_id_nor_the_allowance(world):
    await world.limit(webhook_calls_per_minute=1)
    routine = await world.routine()
    forged = [Offer(routine.id, "webhook", key="a", objection=FORGED)] * 50
    genuine = [Offer(routine.id, "webhook", key=key) for key in "aba"]

    outcomes = await record(world, *forged, *genuine)

    assert verdicts(outcomes[-3:]) == [
        ("accepted", None),
        ("refused", "rate_limited"),
        ("duplicate", None),
    ]
    assert (await world.one("triggers", reason="bad_signature")).count == 50
    assert (await world.one("notice_requests")).detail == {"reason": "rate_limited"}


async def test_filtered_calls_past_the_rate_limit_share_a_row(world):
    await world.limit(webhook_calls_per_minute=2)
    routine = await world.routine()

    outcomes = await record(world, *[Offer(routine.id, "webhook", objection=FILTERED)] * 10)

    rows = await world.rows("triggers")
    assert sorted(row.count for row in rows) == [1, 1, 8]
    assert {outcome.trigger_id for outcome in outcomes} == {row.id for row in rows}


async def test_a_trickle_of_filtered_calls_is_counted_in_a_new_minute_too(world):
    routine = await world.routine()
    await world.sql("UPDATE intakes SET minute = 1, filtered = 1")

    await world.offer(routine, objection=FILTERED)

    assert (await world.one("intakes")).minute > 1


async def test_only_a_members_pause_refuses_calls(world):
    by_member, by_rota = await world.routine(), await world.routine()
    await world.change(by_member, routines.pause, "by_member")
    await world.change(by_rota, routines.pause, "failures")

    outcomes = [await world.offer(by_member), await world.offer(by_rota)]

    assert verdicts(outcomes) == [("refused", "paused"), ("accepted", None)]


async def test_settings_that_a_source_kept_go_stale_with_any_change(world):
    routine = await world.routine()
    stamp = routine.version + world.account.version
    assert (await world.offer(routine, stamp=stamp)).verdict == "accepted"

    await world.change(routine, routines.reset_url)
    assert (await world.offer(routine, stamp=stamp)).verdict == "stale"
    await world.limit(waiting_triggers=5)
    assert (await world.offer(routine, stamp=stamp + 1)).verdict == "stale"
    await world.change(routine, routines.delete)
    assert (await world.offer(routine)).verdict == "stale"
    assert len(await world.rows("triggers")) == 1
