from datetime import UTC, datetime, timedelta

import pytest

from rota import ledger, routines, schedules, tables
from rota.ids import first_id_at, new_id
from rota.tables.notifier import deliveries
from rota.triggers import Objection

EIGHT = datetime(2026, 3, 2, 7, tzinfo=UTC)  # 08:00 in Berlin.
HOUR = timedelta(hours=1)
DAILY = {"kind": "schedule", "schedule": {"kind": "cron", "expression": "0 8 * * *"}}


@pytest.fixture
def why(world):
    async def ask(routine, at=None, private=True):
        routine = await world.one("routines", id=routine.id)
        async with world.db.begin() as tx:
            return "\n".join(await ledger.why(tx, routine, at, private))

    return ask


async def made_long_ago(world, start):
    routine = await world.routine(start)
    await world.sql("UPDATE routines SET created_at = %(then)s", then=EIGHT - 9 * HOUR)
    await world.sql("UPDATE routine_changes SET changed_at = %(then)s", then=EIGHT - 9 * HOUR)
    return routine


async def was_up(world, service, since, until):
    async with world.db.begin() as tx:
        tx.add(tables.presences, id=new_id("prs"), service=service, since=since, seen_at=until)


async def test_it_tells_the_verdict_the_run_and_the_delivery_but_teammates_nothing_private(
    world, why, run_all
):
    routine = await world.routine()
    await world.offer(routine, "secret body", key="secret-key")
    await run_all("failed", "tool_error", "The secret tool broke.")
    run = await world.one("runs")
    async with world.db.begin() as tx:
        about = {"account_id": run.account_id, "run_id": run.id, "destination_id": "d"}
        how = {"kind": "slack", "to": "secret-room", "status": "failed", "message": "Secret 410."}
        tx.add(deliveries, id=new_id("dlv"), content={}, **about, **how)

    own, teammates = await why(routine), await why(routine, private=False)

    for told in ("was active", "Europe/Berlin", "was accepted", "(tool error)", "Slack post"):
        assert told in own and told in teammates
    for told in ("(secret-key)", "The secret tool broke.", "to secret-room failed. Secret 410."):
        assert told in own
    assert "secret" not in teammates.lower()


async def test_it_tells_the_state_and_zone_as_they_were_then(world, why):
    routine = await made_long_ago(world, DAILY)
    moved = routines.RoutineConfig(**routine.config)
    moved.start.schedule = schedules.read_schedule(
        routine.config["start"]["schedule"] | {"timezone": "Asia/Tokyo"}
    )
    await world.change(routine, routines.save, moved)
    await world.change(routine, routines.pause, "by_member")

    then, now = await why(routine, EIGHT), await why(routine)

    assert "At 08:00:00 on Mon 2 Mar 2026 (Europe/Berlin) the routine was active" in then
    assert "(Asia/Tokyo) the routine was paused by a member" in now


async def test_a_late_due_time_is_found_under_its_own_time_with_the_outage_behind_it(world, why):
    routine = await made_long_ago(world, DAILY)
    await world.offer(routine, due_at=EIGHT, fingerprint="eight")
    late = EIGHT + HOUR / 2
    await world.sql(
        "UPDATE triggers SET occurred_at = %(late)s, id = %(id)s",
        late=late,
        id=first_id_at("trg", late),
    )
    for service in ("runner", "notifier"):
        await was_up(world, service, EIGHT - 10 * HOUR, EIGHT + HOUR)
    await was_up(world, "scheduler", EIGHT - 10 * HOUR, EIGHT - HOUR)
    await was_up(world, "scheduler", EIGHT - 5 * HOUR, EIGHT - 4 * HOUR)  # A second replica.
    await was_up(world, "scheduler", late, EIGHT + HOUR)

    told = await why(routine, EIGHT)

    assert "The due time 08:00:00, which Rota saw only at 08:30:00, was accepted." in told
    assert "The scheduler was down from about 07:00:00 to 08:30:00" in told
    assert told.count("down") == 1
    assert "were up" in await why(routine, EIGHT - 3 * HOUR)


async def test_a_due_time_that_nobody_recorded_is_named(world, why):
    routine = await made_long_ago(world, DAILY)
    await world.sql("UPDATE due_times SET next_due_at = %(due)s", due=EIGHT)
    await was_up(world, "scheduler", EIGHT - 10 * HOUR, EIGHT - HOUR)

    told = await why(routine, EIGHT)

    assert "has not yet recorded the due time 08:00:00" in told
    assert "The scheduler has been down since about 07:00:00" in told
    assert "no record that the runner" in told


async def test_refusals_show_behind_many_later_calls_and_waiting_calls_say_for_what(
    world, why, start_runs
):
    routine = await world.routine()
    await world.offer(routine, objection=Objection("refused", "bad_signature", "Forged."))
    await world.sql("UPDATE triggers SET count = 1200")
    await world.offer(routine, {})
    await start_runs()
    for _ in range(8):
        await world.offer(routine, {})

    told = await why(routine)

    assert "1,200 calls from" in told and "were refused (bad signature). Forged." in told
    assert "behind 7 more" in told


async def test_any_moment_has_an_answer(world, why):
    routine = await world.routine(DAILY)

    for at in (datetime.min.replace(tzinfo=UTC), EIGHT):
        assert "was not made until" in await why(routine, at)
    assert "still to come" in await why(routine, datetime.max.replace(tzinfo=UTC))
    await world.change(routine, routines.delete)
    assert "it was deleted at" in await why(routine)
