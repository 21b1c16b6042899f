import asyncio
from datetime import UTC, datetime

import pytest

from rota import agents, holds, queues, routines, runs
from rota.runs import Ending
from rota_runner.admission import passes
from tests.support.waiting import until

FAR_OFF = {"kind": "schedule", "schedule": {"kind": "once", "at": "2046-01-01T09:00"}}
RUNNING, SUCCEEDED = ("running", None), ("succeeded", None)


async def due(world, routine, **fields):
    return await world.offer(routine, due_at=datetime.now(UTC), **fields)


def trigger_ids(claim):
    return [trigger.id for trigger in claim.triggers]


async def test_calls_that_wait_together_share_a_run_oldest_first(world, bench):
    routine = await world.routine(batch_size=2)
    ids = [(await world.offer(routine, {"n": n})).trigger_id for n in range(5)]

    batches = []
    while claims := await bench.admit():
        [claim] = claims
        batches.append(trigger_ids(claim))
        await bench.age(1)
        assert await bench.admit() == []
        await bench.finish(claim)

    assert batches == [ids[:2], ids[2:4], ids[4:]]
    stored = await world.rows("runs")
    assert [run.trigger_ids for run in stored] == batches
    assert {t.id: t.run_id for t in await world.rows("triggers")} == {
        each: run.id for run in stored for each in run.trigger_ids
    }


async def test_racing_runners_never_pass_the_accounts_cap(world, bench):
    await world.limit(concurrent_runs=3)
    for _ in range(12):
        await world.offer(await world.routine())

    for _ in range(4):
        rounds = await asyncio.gather(*(bench.admit(room=2) for _ in range(6)))
        claims = [claim for claims in rounds for claim in claims] + await bench.admit()
        assert len(claims) == 3
        assert {run.reason for run in await world.rows("runs", status="queued")} <= {"account_busy"}
        for claim in claims:
            await bench.finish(claim)

    assert len(await world.rows("runs", status="succeeded")) == 12


async def test_a_trigger_gets_a_queued_run_once_its_accounts_slots_stand_still(world, bench):
    await world.limit(concurrent_runs=1)
    later = await world.routine()
    await world.offer(await world.routine())
    await bench.admit()
    await world.sql("UPDATE runs SET claimed_at = now() + interval '1 minute'")
    await world.offer(later)

    await bench.admit()
    assert await bench.outcomes(later) == []

    await world.sql("UPDATE runs SET claimed_at = now() - interval '1 second'")
    await bench.admit()
    assert await bench.outcomes(later) == [("queued", "account_busy")]


async def test_a_long_wait_shows_even_if_slots_turn_over_quickly(world, bench):
    await world.limit(concurrent_runs=1)
    later = await world.routine()
    await world.offer(await world.routine())
    await bench.admit()
    await world.offer(later)

    await bench.age(11)
    await world.sql("UPDATE runs SET claimed_at = now() + interval '1 minute'")
    await bench.admit()

    assert await bench.outcomes(later) == [("queued", "account_busy")]


async def test_a_burst_of_calls_does_not_delay_a_schedule(world, bench):
    await world.limit(concurrent_runs=1)
    for _ in range(3):
        await world.offer(await world.routine())
    await bench.admit()

    await due(world, await world.routine(FAR_OFF))

    assert [claim.kind for claim in await bench.admit()] == ["schedule"]


async def test_routines_with_a_backlog_take_turns_at_a_slot(world, bench):
    await world.limit(concurrent_runs=1)
    busy, quiet = await world.routine(batch_size=1), await world.routine()
    for _ in range(5):
        await world.offer(busy)
    [first] = await bench.admit()
    await world.offer(quiet)
    await bench.admit()

    await bench.finish(first)

    assert [claim.routine_id for claim in await bench.admit()] == [quiet.id]


async def test_the_least_recently_served_account_goes_first(world, bench):
    await world.limit(concurrent_runs=100)
    other = await world.other_account()
    for _ in range(10):
        await world.offer(await world.routine())
    await bench.admit(room=1)
    await other.offer(await other.routine())

    assert [claim.account_id for claim in await bench.admit(room=1)] == [other.account.id]
    assert len(await bench.admit()) == 9


async def test_an_agents_cap_holds_back_only_its_own_runs(world, bench):
    await world.limit(concurrent_runs=2)
    single = await world.agent(model="echo", max_concurrent_runs=1)
    for _ in range(8):
        await world.offer(await world.routine(agent=single))
    await world.offer(await world.routine())

    claims = await bench.admit()

    assert sorted(claim.agent_id for claim in claims) == sorted([single.id, world.echo.id])
    assert {run.reason for run in await world.rows("runs", status="queued")} == {"agent_busy"}
    for _ in range(7):
        for claim in claims:
            await bench.finish(claim)
        claims = await bench.admit()
        assert len(claims) == 1


async def test_a_raised_cap_starts_what_waited(world, bench):
    await world.limit(concurrent_runs=1)
    for _ in range(3):
        await world.offer(await world.routine())
    await bench.admit()

    await world.limit(concurrent_runs=3)
    async with world.db.begin() as tx:
        await queues.wake_account(tx, world.account.id)

    assert len(await bench.admit()) == 2


async def test_a_trigger_that_arrives_during_a_pass_has_the_limits_of_its_time(
    world, bench, monkeypatch
):
    routine, lock_accounts = await world.routine(), passes.lock_accounts

    async def lock_then_change(*arguments):
        locked = await lock_accounts(*arguments)
        await world.limit(emails_per_day=0)
        await world.offer(routine)
        return locked

    monkeypatch.setattr(passes, "lock_accounts", lock_then_change)

    [claim] = await bench.admit(room=1)

    assert claim.limits.emails_per_day == 0


async def test_the_hourly_limit_holds_for_any_sixty_minutes(world, bench):
    await world.limit(event_runs_per_hour=2)
    routine = await world.routine(batch_size=1)
    for _ in range(4):
        await world.offer(routine)
    await bench.finish(*await bench.admit())
    await bench.age(1800)
    await bench.finish(*await bench.admit())

    assert await bench.admit() == []
    assert (await bench.outcomes(routine))[-1] == ("queued", "hourly_limit")
    await bench.age(1801)
    await bench.finish(*await bench.admit())
    assert await bench.admit() == []


async def test_a_debounce_waits_for_quiet_but_not_for_ever(world, bench):
    routine = await world.routine({"kind": "webhook", "debounce_seconds": 100}, batch_size=10)

    for _ in range(6):
        await world.offer(routine)
        await bench.age(80)
        assert await bench.admit() == []
    assert await bench.outcomes(routine) == [("queued", "debounce")]
    await world.offer(routine)
    await bench.age(21)

    [claim] = await bench.admit()
    assert len(claim.triggers) == 7


@pytest.mark.parametrize(("overlap", "queued"), [("skip", 0), ("queue", 1)])
async def test_a_due_time_meets_an_unfinished_run(world, bench, overlap, queued):
    routine = await world.routine(FAR_OFF | {"overlap": overlap})

    for _ in range(3):
        await due(world, routine)
        await bench.admit()

    skipped = [("skipped", "previous_run_active")] * (2 - queued)
    assert await bench.outcomes(routine) == [
        RUNNING,
        *[("queued", "routine_busy")] * queued,
        *skipped,
    ]


async def test_caught_up_times_each_get_a_run_in_turn(world, bench):
    routine = await world.routine(FAR_OFF)
    ids = [(await due(world, routine, in_turn=True)).trigger_id for _ in range(3)]

    for trigger_id in ids:
        [claim] = await bench.admit()
        assert trigger_ids(claim) == [trigger_id]
        await bench.finish(claim)


async def test_a_pause_skips_what_waits_even_if_resumed_before_a_runner_looks(world, bench):
    routine = await world.routine()
    early = [(await world.offer(routine)).trigger_id for _ in range(3)]
    await world.change(routine, routines.pause, "by_member")
    await world.change(routine, routines.activate)
    late = await world.offer(routine)

    [claim] = await bench.admit()

    assert trigger_ids(claim) == [late.trigger_id]
    assert (await world.one("runs", reason="paused")).trigger_ids == early


async def test_five_failures_pause_a_routine_whose_triggers_then_wait(world, bench):
    routine = await world.routine(batch_size=1)
    for _ in range(6):
        await world.offer(routine)
    for _ in range(5):
        await bench.finish(*await bench.admit(), "failed", "model_error")

    assert await bench.admit() == []
    assert (await bench.outcomes(routine))[-1] == ("queued", "paused")
    await world.run_now(routine)
    await bench.finish(*await bench.admit())
    await world.change(routine, routines.activate)
    await bench.finish(*await bench.admit())

    requests = await world.rows("notice_requests")
    assert [each.cause for each in requests] == ["failed"] * 5 + ["paused", "recovered"]
    assert [each.detail["is_first"] for each in requests[:5]] == [True] + [False] * 4


async def test_what_waited_too_long_is_skipped_and_the_rest_runs(world, bench):
    routine = await world.routine()
    await world.offer(routine)
    await bench.age(86_401)
    fresh = await world.offer(routine)

    [claim] = await bench.admit()

    assert trigger_ids(claim) == [fresh.trigger_id]
    assert await bench.outcomes(routine) == [("skipped", "waited_too_long"), RUNNING]


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ("UPDATE members SET removed_at = now()", ("skipped", "creator_left")),
        ("UPDATE agents SET deleted_at = now()", ("skipped", "agent_removed")),
        ("UPDATE routines SET channel_id = 'cnv_gone'", ("skipped", "channel_removed")),
        ("UPDATE routines SET deleted_at = now()", ("skipped", "routine_deleted")),
        ("UPDATE revisions SET config = '{}'", ("failed", "internal_error")),
        (
            "UPDATE accounts SET limits = '{\"monthly_budget_usd\": 0}'",
            ("out_of_budget", "account_budget"),
        ),
    ],
)
async def test_a_run_is_checked_just_before_it_starts(world, bench, change, outcome):
    routine = await world.routine()
    await world.offer(routine)
    await world.sql(change)

    assert await bench.admit() == []
    assert await bench.outcomes(routine) == [outcome]


async def test_a_paused_agent_skips_its_runs(world, bench):
    routine = await world.routine()
    async with world.db.begin() as tx:
        await agents.save(tx, world.echo, agents.AgentConfig(name="Resting", paused=True))
    await world.offer(routine)

    await bench.admit()

    assert await bench.outcomes(routine) == [("skipped", "agent_paused")]


async def test_a_run_keeps_the_settings_it_began_with(world, bench):
    routine = await world.routine(instruction="Old.")
    await world.offer(routine)
    [claim] = await bench.admit()
    async with world.db.begin() as tx:
        await runs.wait(tx, claim.id, claim.attempt, "It waits.", holds_queue=True)
    await world.change(
        routine, routines.save, claim.plan.routine.model_copy(update={"instruction": "New."})
    )
    await world.offer(routine)
    assert await bench.admit() == []

    async with world.db.begin() as tx:
        await runs.go_on(tx, claim.id)

    [again] = await bench.admit()
    assert (again.id, again.attempt, again.plan.routine.instruction) == (claim.id, 2, "Old.")
    await bench.finish(again)
    assert [each.plan.routine.instruction for each in await bench.admit()] == ["New."]


async def test_stopping_a_queued_run_lets_the_next_trigger_through(world, bench):
    routine = await world.routine(batch_size=1)
    ids = [(await world.offer(routine)).trigger_id for _ in range(3)]
    [first] = await bench.admit()
    await bench.age(1)
    await bench.admit()

    async with world.db.begin() as tx:
        queued = await world.one("runs", status="queued")
        await runs.end(tx, queued.id, Ending("stopped", "by_member"))
    await bench.finish(first)

    assert [trigger_ids(claim) for claim in await bench.admit()] == [ids[2:]]


async def test_a_restored_database_starts_no_run_until_it_is_released(world, bench):
    await world.offer(await world.routine())
    async with world.db.begin() as tx:
        await holds.note_origin(tx)
    await world.sql("UPDATE holds SET origin = 'another cluster', seen_in = 'another server'")
    async with world.db.begin() as tx:
        await holds.note_origin(tx)

    assert await bench.admit() == []
    async with world.db.begin() as tx:
        await holds.release(tx)
    assert len(await bench.admit()) == 1


async def test_runs_that_wait_for_their_agent_leave_no_pile_of_ready_rows(world, bench):
    single = await world.agent(model="echo", max_concurrent_runs=1)
    for _ in range(4):
        await world.offer(await world.routine(agent=single))
    await bench.admit()
    other, before = await world.routine(), len(await world.rows("ready"))

    for _ in range(5):
        await world.offer(other)
        await bench.finish(*await bench.admit())
    await bench.admit()

    assert len(await world.rows("ready")) <= before


async def test_a_fault_in_one_account_holds_up_no_other(world, bench):
    other = await world.other_account()
    await world.offer(await world.routine())
    await other.offer(await other.routine())
    await world.sql("UPDATE accounts SET limits = 'rubbish' WHERE id = %(id)s", id=world.account.id)

    async def perform(_):
        return Ending("succeeded", result="Done.")

    async with bench.runner(perform):
        [run] = await until(lambda: world.rows("runs", status="succeeded"))

    assert run.account_id == other.account.id


@pytest.mark.parametrize("reason", ["paused", "missed"])
async def test_an_overdue_time_is_recorded_when_a_change_replaces_it(world, bench, reason):
    routine = await world.routine(FAR_OFF)
    await world.sql("UPDATE due_times SET next_due_at = now() - interval '1 minute'")
    later = routines.opened(world.db.secrets, await world.routine(FAR_OFF))
    later.name, later.start.schedule = (
        "Later",
        later.start.schedule.model_copy(update={"timezone": "UTC"}),
    )

    if reason == "paused":
        await world.change(routine, routines.pause, "by_member")
    else:
        await world.change(routine, routines.save, later)

    assert await bench.outcomes(routine) == [("skipped", reason)]


async def test_resuming_a_loop_does_not_bring_its_next_run_forward(world):
    loop = await world.routine({"kind": "loop", "every_seconds": 3600})
    await world.sql("UPDATE due_times SET fired = 1")

    await world.change(loop, routines.pause, "by_member")
    await world.change(loop, routines.activate)

    assert ((await world.one("due_times")).next_due_at - datetime.now(UTC)).seconds > 3000
