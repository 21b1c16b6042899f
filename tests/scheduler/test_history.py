"""Old history goes, a purged routine leaves no trace, and nothing that is still owed is removed."""

from datetime import UTC, datetime, timedelta

from rota import routines, runs, tables
from rota.ids import new_id
from rota.tables import agents_work, notifier
from rota.tables.scheduler import purges
from rota_scheduler import removal
from rota_scheduler.pruning import Pruning
from rota_scheduler.purging import purge_batch

HISTORY = ("runs", "triggers", "bodies", "journal", "files", "messages")


async def finished_run(world, routine):
    queued = await world.run_now(routine, input=b"{}")
    async with world.db.begin() as tx:
        tx.add(tables.journal, run_id=queued.run_id, position=0, kind="reply", data=b"{}")
        tx.add(agents_work.files, run_id=queued.run_id, name="report.txt", content=b"x")
        await runs.end(tx, queued.run_id, runs.Ending("failed", "model_error", "It broke."))
    return queued.run_id


async def pending_approval(world, routine, run_id):
    async with world.db.begin() as tx:
        tx.add(
            agents_work.approvals,
            **dict.fromkeys(("agent_id", "member_id", "kind", "message"), "x"),
            id=new_id("apr"),
            account_id=routine.account_id,
            routine_id=routine.id,
            run_id=run_id,
            arguments={},
            detail={},
            flags=[],
            status="pending",
            expires_at=tx.now,
        )


async def prune(world, days):
    pruning = Pruning(world.db)
    while await pruning.step(datetime.now(UTC) + timedelta(days=days)) is not None:
        pass


async def purge(world):
    while True:
        async with world.db.begin() as tx:
            if (wait := await purge_batch(tx)) != 0:
                return wait


async def counts(world, *names):
    return [len(await world.rows(name)) for name in names]


async def test_each_account_keeps_its_own_days_of_history(world, monkeypatch):
    monkeypatch.setattr(removal, "BATCH", 2)
    await world.limit(history_days=10)
    routine, other = await world.routine(), await world.other_account()
    for _ in range(5):
        await finished_run(world, routine)
    kept = await finished_run(other, await other.routine())

    await prune(world, 9)
    assert await counts(world, *HISTORY) == [6] * 6
    await prune(world, 11)

    assert await counts(world, *HISTORY) == [1] * 6
    assert (await world.one("runs")).id == kept
    await prune(world, 91)
    assert await counts(world, *HISTORY, "routines") == [0] * 6 + [2]


async def test_what_is_still_owed_outlives_the_history(world):
    routine = await world.routine()
    await world.offer(routine, {"order": 1})
    await world.run_now(routine)
    await pending_approval(world, routine, await finished_run(world, routine))

    await prune(world, 400)
    assert await counts(world, "triggers", "runs", "approvals") == [3, 2, 1]

    await world.sql("UPDATE approvals SET status = 'expired'")
    await prune(world, 400)
    assert await counts(world, "triggers", "runs", "approvals") == [2, 1, 0]


async def test_a_pending_delivery_keeps_its_run_and_old_notices_go(world):
    run_id = await finished_run(world, await world.routine())
    async with world.db.begin() as tx:
        about = {"account_id": world.account.id, "run_id": run_id}
        texts = dict.fromkeys(("member_id", "cause", "title", "text", "path"), "x")
        tx.add(notifier.notices, id=new_id("ntc"), **about, **texts)
        texts = dict.fromkeys(("kind", "destination_id", "to", "content", "message"), "x")
        tx.add(notifier.deliveries, id=new_id("dlv"), status="pending", **about, **texts)

    await prune(world, 89)
    assert await counts(world, "notices", "deliveries", "runs") == [1, 1, 1]
    await prune(world, 91)
    assert await counts(world, "notices", "deliveries", "runs") == [0, 1, 1]
    await world.sql("UPDATE deliveries SET status = 'delivered', finished_at = now()")
    await prune(world, 91)

    assert await counts(world, "notices", "deliveries", "runs") == [0, 0, 0]


async def test_a_delivery_id_is_kept_for_seven_days_however_short_the_history(world):
    await world.limit(history_days=1)
    routine = await world.routine()
    await world.offer(routine, {}, key="evt_1")
    await world.offer(routine, {})
    await world.sql("UPDATE triggers SET run_id = 'run_pruned'")

    await prune(world, 6.9)
    assert (await world.one("triggers")).key == "evt_1"
    await prune(world, 7.1)

    assert await counts(world, "triggers") == [0]


async def test_events_are_kept_for_seven_days_or_until_they_are_published(world):
    await world.routine()
    await world.sql("DELETE FROM outbox")
    await world.routine()

    await prune(world, 6.9)
    assert await counts(world, "events") == [2]
    await prune(world, 7.1)

    assert [(await world.one("events")).id] == (await world.one("outbox")).event_ids


async def test_a_purge_leaves_no_row_that_names_the_routine(world, monkeypatch):
    monkeypatch.setattr(removal, "BATCH", 2)
    daily = {"kind": "schedule", "schedule": {"kind": "cron", "expression": "@daily"}}
    gone, kept = [await world.routine(), await world.routine(daily)], await world.routine(daily)
    await finished_run(world, kept)
    for routine in gone:
        for _ in range(3):
            await pending_approval(world, routine, await finished_run(world, routine))
        await world.change(routine, routines.delete)
        async with world.db.begin() as tx:
            tx.add(purges, routine_id=routine.id)

    assert await purge(world) is None

    assert await counts(world, *HISTORY) == [1] * 6
    passing = {"events", "ready"}
    for table in tables.metadata.tables.keys() - passing:
        text = str(await world.rows(table))
        assert not any(routine.id in text for routine in gone), table


async def test_a_purge_waits_until_queued_runs_have_been_skipped(world):
    routine = await world.routine()
    queued = await world.run_now(routine)
    await world.change(routine, routines.delete)
    async with world.db.begin() as tx:
        tx.add(purges, routine_id=routine.id)

    assert await purge(world) > 0
    assert await counts(world, "runs") == [1]
    async with world.db.begin() as tx:
        await runs.end(tx, queued.run_id, runs.Ending("skipped", "routine_deleted"))

    assert await purge(world) is None
    assert await counts(world, "runs", "routines") == [0, 0]
