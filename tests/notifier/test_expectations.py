"""No scheduler or runner is up in any of these."""

from datetime import timedelta

from rota import routines
from rota_notifier import expectations, overdue

HOUR = 3600


async def pass_time(world, seconds):
    moments = {
        "expectation_checks": ["check_at"],
        "routine_changes": ["changed_at"],
        "routines": ["updated_at"],
        "intakes": ["last_accepted_at"],
        "triggers": ["occurred_at"],
        "runs": ["planned_at"],
        "reported": ["moment"],
    }
    for table, columns in moments.items():
        for column in columns:
            await world.sql(f"UPDATE {table} SET {column} = {column} - interval '{seconds} s'")


async def told(world, step=expectations.step):
    while await step(world.db) == 0:
        pass
    return [notice.text for notice in await world.rows("notices")]


async def test_each_silence_is_reported_once(world):
    routine = await world.routine(expect={"trigger_every_seconds": HOUR})
    assert await told(world) == []
    await pass_time(world, HOUR - 60)
    await world.offer(routine)
    await pass_time(world, 120)
    assert await told(world) == []

    for _ in range(2):
        await pass_time(world, HOUR)
        [text] = await told(world)
    assert "every 1 hour" in text

    await world.offer(routine)
    await pass_time(world, HOUR)
    assert len(await told(world)) == 2


async def test_time_spent_paused_is_no_silence(world):
    routine = await world.routine(expect={"trigger_every_seconds": HOUR})
    await world.change(routine, routines.pause, "by_member")
    await pass_time(world, 2 * HOUR)
    assert await told(world) == []
    assert await world.rows("expectation_checks") == []

    await world.change(routine, routines.activate)
    assert await told(world) == []
    await pass_time(world, HOUR)
    assert len(await told(world)) == 1


async def test_a_deadline_is_missed_wherever_the_work_is_stuck(world, desk):
    expect = {"finish_within_seconds": 600}
    untriggered, finished_late = [await desk.scheduled(expect=expect) for _ in range(2)]
    unstarted, unfinished, in_time = [await world.routine(expect=expect) for _ in range(3)]
    await world.sql(
        "UPDATE due_times SET next_due_at = now() - interval '11 min' WHERE routine_id = %(id)s",
        id=untriggered.id,
    )
    await world.offer(unstarted)
    await desk.run(unfinished)
    await pass_time(world, 660)
    await desk.succeed(finished_late, ago=timedelta(minutes=11))
    await desk.succeed(in_time, ago=timedelta(minutes=9))

    await told(world)

    said = {notice.routine_id: notice.text for notice in await world.rows("notices")}
    assert "scheduler" in said.pop(untriggered.id)
    assert "runner" in said.pop(unstarted.id)
    assert "has not finished" in said.pop(unfinished.id)
    assert "finished after" in said.pop(finished_late.id)
    assert said == {}


async def test_a_stuck_run_is_mailed_about_once(world, desk):
    routine = await world.routine(name="Orders", expect={"finish_within_seconds": 600})
    await desk.run(routine)
    async with desk.notifier():
        for _ in range(2):
            await desk.settled()
            await pass_time(world, 2 * HOUR)
        await desk.settled()
    assert desk.subjects == ['"Orders" is late']


async def test_a_due_time_15_minutes_past_is_reported_once_with_nothing_set(
    world, desk, monkeypatch
):
    monkeypatch.setattr(overdue, "BATCH", 2)
    for _ in range(5):
        await desk.scheduled()
    await world.sql("UPDATE due_times SET next_due_at = now() - interval '14 min'")
    assert await told(world, overdue.step) == []

    await world.sql("UPDATE due_times SET next_due_at = now() - interval '16 min'")
    for _ in range(2):
        assert len(await told(world, overdue.step)) == 5
