from datetime import datetime

import pytest

from rota_scheduler import due_times


class Clockwork:
    """Takes the scheduler's step at a time of the test's choosing."""

    def __init__(self, world):
        self.world = world

    async def cron(self, expression, due, **start):
        schedule = {"kind": "cron", "expression": expression, "timezone": "UTC"}
        routine = await self.world.routine({"kind": "schedule", "schedule": schedule, **start})
        statement = "UPDATE due_times SET next_due_at = %(due)s WHERE routine_id = %(id)s"
        await self.world.sql(statement, due=datetime.fromisoformat(due), id=routine.id)
        return routine

    async def fire(self, now):
        now = datetime.fromisoformat(now) if isinstance(now, str) else now
        async with self.world.db.begin(keyed=True) as tx:
            await due_times.fire(tx, await due_times.claim(tx, now), now)

    async def next_due(self, routine):
        return (await self.world.one("due_times", routine_id=routine.id)).next_due_at

    async def state(self, routine):
        return (await self.world.one("routines", id=routine.id)).state

    async def waiting(self, routine):
        """Its triggers that are to get a run."""
        triggers = await self.world.rows("triggers", routine_id=routine.id)
        return [trigger for trigger in triggers if trigger.position]


@pytest.fixture
def clockwork(world):
    return Clockwork(world)
