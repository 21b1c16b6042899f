import asyncio

import pytest

from rota import runs
from rota.batching import Batcher
from rota.runs import Ending, Usage
from rota_runner import leases
from rota_runner.journal import Journal, LeaseLost, write_pages
from tests.support.waiting import until

DONE = Ending("succeeded", result="Done.")


def journal_of(world, claim):
    async def write(pages):
        async with world.db.begin() as tx:
            return await write_pages(tx, pages)

    return Journal(world.db, Batcher(write), claim.id, claim.attempt, claim.journalled)


async def crash(world, bench):
    await bench.age(10)
    async with world.db.begin() as tx:
        assert await leases.rescue(tx) == 1


async def test_a_runner_that_wakes_after_its_lease_records_nothing(world, bench):
    await world.offer(await world.routine())
    [old] = await bench.admit()
    journal = journal_of(world, old)
    journal.note("reply", b"{}", Usage(10, 1, 0.5))
    await journal.save()
    await crash(world, bench)
    [new] = await bench.admit()

    journal.note("intent", b"{}")
    with pytest.raises(LeaseLost):
        await journal.save()
    with pytest.raises(LeaseLost):
        async with journal.begin():
            pass

    assert not await bench.finish(old)
    assert (new.id, new.attempt, new.usage) == (old.id, 2, Usage(10, 1, 0.5))
    assert [entry.kind for entry in await journal_of(world, new).read()] == ["reply"]
    assert await bench.finish(new)


async def test_a_page_that_is_stored_twice_is_charged_once(world, bench):
    await world.offer(await world.routine())
    [claim] = await bench.admit()

    for _ in range(2):
        journal = journal_of(world, claim)
        journal.note("reply", b"{}", Usage(10, 1, 0.5))
        await journal.save()

    for table in ("runs", "spend", "monthly_spend"):
        assert (await world.one(table)).cost_usd == 0.5


async def test_a_budget_counts_every_routines_cost_in_this_month_alone(world, bench):
    await world.limit(monthly_budget_usd=1)
    first, second = await world.routine(), await world.routine()
    for routine in (first, second):
        await world.offer(routine)
    for claim in await bench.admit():
        journal = journal_of(world, claim)
        journal.note("reply", b"{}", Usage(10, 1, 0.5))
        await journal.save()
    late = await world.routine()
    await world.offer(late)

    assert await bench.admit() == []
    assert await bench.outcomes(late) == [("out_of_budget", "account_budget")]

    await world.sql("UPDATE monthly_spend SET month = month - interval '1 month'")
    await world.offer(late)

    assert len(await bench.admit()) == 1


async def test_what_a_rolled_back_block_noted_is_forgotten(world, bench):
    await world.offer(await world.routine())
    [claim] = await bench.admit()
    journal = journal_of(world, claim)
    journal.note("before", b"{}")

    with pytest.raises(ValueError):
        async with journal.begin():
            journal.note("undone", b"{}")
            raise ValueError
    async with journal.begin():
        journal.note("kept", b"{}")

    assert [entry.kind for entry in await journal.read()] == ["before", "kept"]


async def test_the_third_crash_fails_the_run(world, bench):
    routine = await world.routine()
    await world.offer(routine)

    for _ in range(3):
        assert await bench.admit()
        await crash(world, bench)

    assert await bench.outcomes(routine) == [("failed", "interrupted")]


async def test_a_stopping_runner_hands_its_runs_over_with_their_journals(world, bench):
    began, seen = asyncio.Event(), []

    async def hang(work):
        work.journal.note("reply", b"{}")
        began.set()
        await asyncio.Event().wait()

    async def resume(work):
        seen.extend(entry.kind for entry in await work.journal.read())
        return DONE

    async with bench.runner(hang):
        await world.offer(await world.routine())
        await began.wait()
    async with bench.runner(resume):
        [run] = await until(lambda: world.rows("runs", status="succeeded"))

    assert (run.attempt, run.crashes, seen) == (2, 0, ["reply"])


async def test_a_stopped_run_is_cancelled_in_its_runner(world, bench):
    began, ended = asyncio.Event(), asyncio.Event()

    async def hang(_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    async with bench.runner(hang) as service:
        queued = await world.run_now(await world.routine())
        await began.wait()
        async with service.db.begin() as tx:
            await runs.end(tx, queued.run_id, Ending("stopped", "by_member"))
        await ended.wait()

    assert (await world.one("runs")).status == "stopped"


async def test_a_full_runner_leaves_work_to_another(world, bench):
    running, release = [], asyncio.Event()

    async def hold(work):
        running.append(work.service)
        await release.wait()
        return DONE

    async with bench.runner(hold, runner_capacity=1), bench.runner(hold, runner_capacity=1):
        for _ in range(3):
            await world.offer(await world.routine())
        await until(lambda: len(running) == 2)
        assert running[0] is not running[1]
        release.set()
        await until(lambda: len(running) == 3)


async def test_a_fault_in_one_run_fails_only_that_run(world, bench):
    async def perform(work):
        if work.run.plan.routine.instruction == "Break.":
            raise KeyError("a bug")
        return Ending("succeeded", result="NUL \x00 and half a pair \ud800")

    broken, sound = await world.routine(instruction="Break."), await world.routine()
    await world.offer(broken)
    await world.offer(sound)

    async with bench.runner(perform):
        [run] = await until(lambda: world.rows("runs", status="succeeded"))
        await until(lambda: world.rows("runs", reason="internal_error"))

    assert run.result == "NUL \ufffd and half a pair \ufffd"
