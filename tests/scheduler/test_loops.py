"""A loop starts at once, never piles up, and ends after its runs."""

from datetime import timedelta

MINUTE = timedelta(minutes=1)


async def loop_of(world, max_runs):
    return await world.routine({"kind": "loop", "every_seconds": 600, "max_runs": max_runs})


async def finish_runs(world):
    await world.sql("UPDATE queues q SET taken = i.accepted FROM intakes i")


async def test_a_loop_starts_at_once_and_ends_with_its_last_run(world, clockwork):
    loop = await loop_of(world, 3)
    began = await clockwork.next_due(loop)

    for n in range(5):
        await clockwork.fire(began + n * 10 * MINUTE + timedelta(milliseconds=40))
        await finish_runs(world)

    assert began == loop.created_at
    times = [trigger.due_at for trigger in await clockwork.waiting(loop)]
    assert times == [began, began + 10 * MINUTE, began + 20 * MINUTE]
    assert (await clockwork.state(loop), await clockwork.next_due(loop)) == ("ended", None)


async def test_no_run_starts_or_is_counted_while_the_last_is_unfinished(world, clockwork):
    loop = await loop_of(world, 2)
    began = await clockwork.next_due(loop)

    for n in range(4):
        await clockwork.fire(began + n * 10 * MINUTE)
    assert (len(await clockwork.waiting(loop)), await clockwork.state(loop)) == (1, "active")
    await finish_runs(world)
    await clockwork.fire(began + 31 * MINUTE)

    assert (len(await clockwork.waiting(loop)), await clockwork.state(loop)) == (2, "ended")


async def test_after_downtime_a_loop_runs_once_and_goes_on_from_there(world, clockwork):
    loop = await loop_of(world, 10)
    back = await clockwork.next_due(loop) + 75 * MINUTE

    await clockwork.fire(back)

    assert len(await clockwork.waiting(loop)) == 1
    assert await clockwork.next_due(loop) == back + 10 * MINUTE
