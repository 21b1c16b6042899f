import asyncio
from contextlib import asynccontextmanager

import pytest

from rota import runs
from rota.runs import Ending, Finish, Page
from rota_runner.admission import admit
from rota_runner.main import serve


class Bench:
    """Admission and finishing, one step at a time."""

    def __init__(self, world):
        self.world = world

    async def admit(self, room=100):
        """Make passes until nothing is ready, and return the runs that started."""
        claims = []
        while len(claims) < room:
            async with self.world.db.begin(keyed=True) as tx:
                admitted = await admit(tx, room - len(claims))
            claims += admitted.claims
            if not admitted.has_looked:
                break
        return claims

    async def finish(self, claim, status="succeeded", reason=None, result="Done."):
        ending = Ending(status, reason, "It went so.", result)
        async with self.world.db.begin() as tx:
            finish = Finish(claim.id, ending, Page(claim.id, claim.attempt))
            return claim.id in await runs.finish(tx, [finish])

    async def outcomes(self, routine):
        rows = await self.world.rows("runs", routine_id=routine.id)
        return [(run.status, run.reason) for run in rows]

    async def age(self, seconds):
        """Make everything so much older."""
        columns = {
            "triggers": ["occurred_at"],
            "intakes": ["last_accepted_at"],
            "ready": ["ready_at"],
            "runs": ["queued_at", "started_at", "claimed_at", "lease_until"],
        }
        for table, names in columns.items():
            changes = ", ".join(f"{name} = {name} - %(age)s * interval '1 s'" for name in names)
            await self.world.sql(f"UPDATE {table} SET {changes}", age=seconds)

    @asynccontextmanager
    async def runner(self, perform, **settings):
        """A whole runner service in this process."""
        async with self.world.service("runner", **settings).running() as service:
            serving = asyncio.create_task(serve(service, perform))
            try:
                yield service
            finally:
                service.stopping.set()
                await serving


@pytest.fixture
def bench(world):
    return Bench(world)
