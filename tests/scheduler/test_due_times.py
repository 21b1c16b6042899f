"""Each due time gets one trigger, or is counted as missed."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from rota import routines
from rota_scheduler import due_times
from rota_scheduler.due_times import fire_due_routines
from tests.support.waiting import until

NINE = datetime(2020, 6, 1, 9, tzinfo=UTC)
HOUR = timedelta(hours=1)


async def drain(world):
    async def nothing_is_due():
        return await fire_due_routines(world.db) is None

    await until(nothing_is_due)


async def overdue_once(world):
    """A routine whose only time was a second ago."""
    once = {"kind": "once", "at": "2090-01-01T09:00", "timezone": "UTC"}
    routine = await world.routine({"kind": "schedule", "schedule": once})
    await world.sql(
        "WITH due AS (UPDATE due_times SET next_due_at = date_trunc('second', now())"
        "  WHERE routine_id = %(id)s RETURNING next_due_at)"
        " UPDATE routines SET config = jsonb_set(config, '{start,schedule,at}',"
        "  (SELECT to_jsonb(next_due_at) FROM due)) WHERE id = %(id)s",
        id=routine.id,
    )
    return routine


async def test_a_due_time_gets_its_trigger_and_the_schedule_moves_on(clockwork):
    routine = await clockwork.cron("0 9 * * *", "2020-06-01T09:00Z")

    await clockwork.fire("2020-06-01T08:59:59.999Z")
    assert await clockwork.waiting(routine) == []
    await clockwork.fire("2020-06-01T09:00Z")
    await clockwork.fire("2020-06-01T09:00:01Z")

    [trigger] = await clockwork.waiting(routine)
    assert (trigger.kind, trigger.due_at, trigger.in_turn) == ("schedule", NINE, False)
    assert await clockwork.next_due(routine) == NINE + 24 * HOUR


async def test_four_schedulers_fire_each_routine_once_and_end_it(world, monkeypatch):
    monkeypatch.setattr(due_times, "BATCH", 3)
    made = [await overdue_once(world) for _ in range(30)]

    await asyncio.gather(*(drain(world) for _ in range(4)))

    fired = [trigger.routine_id for trigger in await world.rows("triggers")]
    assert sorted(fired) == sorted(routine.id for routine in made)
    assert {routine.state for routine in await world.rows("routines")} == {"ended"}
    assert len(await world.rows("routine_changes", state="ended")) == 30


async def test_a_crash_before_the_commit_loses_nothing(world, clockwork):
    routine = await clockwork.cron("0 9 * * *", "2020-06-01T09:00Z")

    with pytest.raises(ZeroDivisionError):
        async with world.db.begin() as tx:
            await due_times.fire(tx, await due_times.claim(tx, NINE), NINE)
            await tx.flush()
            raise ZeroDivisionError
    await clockwork.fire(NINE)

    assert [trigger.due_at for trigger in await clockwork.waiting(routine)] == [NINE]


async def test_a_routine_that_is_being_edited_holds_up_no_other(world, clockwork):
    edited, other = [await clockwork.cron("0 9 * * *", "2020-06-01T09:00Z") for _ in range(2)]

    async with world.db.begin() as tx:
        await routines.lock(tx, edited.id)
        await clockwork.fire(NINE)

    assert (len(await clockwork.waiting(edited)), len(await clockwork.waiting(other))) == (0, 1)


async def test_the_scheduler_sleeps_until_the_earliest_due_time(world, clockwork):
    assert await fire_due_routines(world.db) is None
    await clockwork.cron("0 9 * * *", (datetime.now(UTC) + HOUR).isoformat())

    assert 3000 < await fire_due_routines(world.db) <= 3600


@pytest.mark.parametrize(
    ("catch_up", "late", "run", "missed"),
    [
        ("latest", "00:59:59", [0], 0),
        ("latest", "01:00:00", [], 1),
        ("latest", "06:30:00", [3], 3),
        ("latest", "07:30:00", [], 4),
        ("none", "00:00:59", [0], 0),
        ("none", "00:01:00", [], 1),
        ("none", "04:00:30", [2], 2),
        ("all", "05:30:00", [0, 1, 2], 0),
        ("all", "46:00:00", range(24), 0),
        ("all", "48:00:00", range(1, 25), 1),
        ("all", "99:00:00", range(26, 50), 26),
    ],
)
async def test_catching_up(world, clockwork, catch_up, late, run, missed):
    routine = await clockwork.cron("0 1/2 * * *", "2020-06-01T09:00Z", catch_up=catch_up)
    hours, minutes, seconds = map(int, late.split(":"))
    now = NINE + timedelta(hours=hours, minutes=minutes, seconds=seconds)

    await clockwork.fire(now)

    waiting = await clockwork.waiting(routine)
    assert [trigger.due_at for trigger in waiting] == [NINE + 2 * n * HOUR for n in run]
    assert all(trigger.in_turn == (len(run) > 1) for trigger in waiting)
    skipped = [(r.status, r.reason, r.message.split()[0]) for r in await world.rows("runs")]
    assert skipped == ([("skipped", "missed", str(missed))] if missed else [])
    assert now < await clockwork.next_due(routine) <= now + 2 * HOUR


async def test_a_year_of_missed_seconds_is_one_skipped_run_with_their_number(world, clockwork):
    routine = await clockwork.cron("* * * * * *", "2020-06-01T09:00Z")

    await clockwork.fire("2021-06-01T09:00:00.5Z")

    missed = await world.one("runs")
    assert missed.message.startswith(
        "31,536,000 due times, from 2020-06-01 09:00:00 to 2021-06-01 08:59:59 (UTC), were missed"
    )
    assert len(await clockwork.waiting(routine)) == 1
    assert (await world.one("notice_requests")).detail == {"reason": "missed"}


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [("timezone", '"Mars/Olympus"', "not a time zone"), ("kind", "7", "could not be used")],
)
async def test_a_routine_that_turned_bad_is_set_aside_and_reported(
    world, clockwork, path, value, words
):
    bad, good = [await clockwork.cron("0 9 * * *", "2020-06-01T09:00Z") for _ in range(2)]
    await world.sql(
        "UPDATE routines SET config = jsonb_set(config, %(path)s, %(value)s) WHERE id = %(id)s",
        path=["start", "schedule", path],
        value=value,
        id=bad.id,
    )

    await clockwork.fire(NINE)

    assert len(await clockwork.waiting(good)) == 1
    assert (await world.one("routines", id=bad.id)).paused_reason == "broken"
    assert await clockwork.next_due(bad) is None
    refused = await world.one("triggers", routine_id=bad.id)
    assert (refused.verdict, refused.reason, refused.due_at) == ("refused", "broken", NINE)
    assert words in (await world.one("notice_requests", cause="set_aside")).detail["message"]


async def test_a_routine_that_postgres_refuses_does_not_fail_its_batch(world):
    made = [await overdue_once(world) for _ in range(5)]
    await world.sql(f"ALTER TABLE triggers ADD CHECK (routine_id <> '{made[2].id}')")

    await drain(world)

    states = [routine.state for routine in await world.rows("routines")]
    assert states == ["ended", "ended", "paused", "ended", "ended"]
    assert len(await world.rows("triggers")) == 4
