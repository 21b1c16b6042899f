"""The scheduler wakes on events and timers. Its sweeps are set too far apart to help here."""

from types import SimpleNamespace

import pytest

from rota import approvals, bus, routines
from rota.ids import new_id
from rota.limits import Limits
from rota.tables.scheduler import purges
from rota_scheduler.main import serve
from tests.support.waiting import until


@pytest.fixture
async def served(world):
    """A scheduler, and the world as another service sees it: what that commits is published."""
    await bus.provision(world.settings)
    scheduler, api = (world.service(name, lease_seconds=600) for name in ("scheduler", "api"))
    async with scheduler.running(), api.running():
        scheduler.spawn(serve(scheduler))
        api.spawn(api.work())
        await until(lambda: scheduler.bus.is_connected and api.bus.is_connected, "the bus")
        world.db = api.db
        yield world


async def test_a_new_routine_wakes_it_and_its_timer_does_the_rest(served):
    every_second = {"kind": "cron", "expression": "* * * * * *"}
    await served.routine({"kind": "schedule", "schedule": every_second, "catch_up": "all"})

    async def three_triggers():
        return (await served.rows("triggers"))[2:] and await served.rows("triggers")

    triggers = await until(three_triggers, "three triggers")

    seconds = [(each.due_at - triggers[0].due_at).total_seconds() for each in triggers]
    assert seconds == list(range(len(triggers)))
    assert all(each.occurred_at >= each.due_at for each in triggers)


async def test_a_purge_begins_as_soon_as_it_is_asked_for(served):
    routine = await served.routine()
    await served.routine({"kind": "loop", "every_seconds": 60})
    await until(lambda: served.rows("triggers"), "the scheduler to be listening")

    async with served.db.begin() as tx:
        await routines.delete(tx, await routines.lock(tx, routine.id))
        tx.add(purges, routine_id=routine.id)

    async def is_gone():
        return not await served.rows("routines", id=routine.id)

    await until(is_gone, "the purge")


async def test_an_approval_expires_on_time_and_ends_its_waiting_run(served):
    await served.routine({"kind": "loop", "every_seconds": 60})
    await until(lambda: served.rows("triggers"), "the scheduler to be listening")
    run_id = (await served.run_now(await served.routine())).run_id
    await served.sql("UPDATE runs SET status = 'waiting' WHERE id = %(id)s", id=run_id)
    run = await served.one("runs", id=run_id)
    asker = SimpleNamespace(**run._asdict(), limits=Limits(approval_wait_seconds=1))

    async with served.db.begin() as tx:
        await approvals.request(tx, asker, approvals.Request(new_id("apr"), "question", "Which?"))

    [run] = await until(lambda: served.rows("runs", status="expired"), "the run to expire")
    approval = await served.one("approvals")
    assert (run.reason, approval.status) == ("approval_expired", "expired")
    assert approval.decided_at >= approval.expires_at
