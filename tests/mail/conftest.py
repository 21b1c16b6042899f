import json
from contextlib import AsyncExitStack

import pytest

from rota import connections
from rota.db import Database
from rota.egress import Egress
from rota_mailwatch import leases
from rota_mailwatch.watch import Watch
from tests.mail.providers import Gmail, Graph
from tests.support.world import settings_for


@pytest.fixture
def gmail():
    with Gmail() as server:
        yield server


@pytest.fixture
def graph():
    with Graph() as server:
        yield server


@pytest.fixture(params=["gmail", "graph"])
def provider(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["mailbox", "gmail", "graph"])
def any_mailbox(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def db(database_url, nats_url, gmail, graph):
    db = Database(settings_for(database_url, nats_url, **gmail.settings(), **graph.settings()))
    yield db
    await db.close()


class Desk:
    """Email routines, and a watch that checks when the test says so."""

    def __init__(self, world, cleanup):
        self.world, self.db, self._cleanup = world, world.db, cleanup
        self.egress = Egress(world.settings.egress_allow)
        self.connection = self.watch = None

    async def connect(self, mailbox, **fields):
        self.connection = await self.world.connection(**mailbox.connection() | fields)
        return self.connection

    async def edit(self, **fields):
        config = connections.opened(self.db.secrets, self.connection).model_copy(update=fields)
        async with self.db.begin() as tx:
            self.connection = await connections.save(tx, self.connection, config)

    async def routine(self, state="active", **start):
        start = {"kind": "email", "connection_id": self.connection.id, **start}
        return await self.world.routine(start, state=state)

    async def take_over(self):
        await self.world.sql("UPDATE watches SET lease_until = now()")
        async with self.db.begin() as tx:
            await leases.follow_routines(tx)
            [lease] = await leases.claim(tx, 9)
        self.watch = Watch(self.db, self.egress, lease)
        self._cleanup.push_async_callback(self.watch.close)
        return self.watch

    async def check(self):
        """Check until there is nothing more to do at once. Returns the seconds it would rest."""
        watch = self.watch or await self.take_over()
        for _ in range(50):
            if seconds := await watch.check():
                return seconds
        raise AssertionError("The watch never comes to rest.")

    async def pass_time(self, seconds):
        """Move the routines' past back, in place of waiting."""
        await self.world.sql(
            "UPDATE routine_changes SET changed_at = changed_at - make_interval(secs => %(s)s)",
            s=seconds,
        )

    async def triggers(self, routine):
        """Each trigger's row, with its `input` and `origin`, oldest first."""
        rows = await self.db.rows(
            "SELECT * FROM triggers t LEFT JOIN bodies b ON b.trigger_id = t.id"
            " WHERE routine_id = %(id)s ORDER BY id",
            id=routine.id,
        )
        return [row._replace(input=json.loads(row.input or "{}")) for row in rows]

    async def verdicts(self, routine):
        """(subject, reason or verdict) for each trigger."""
        rows = await self.triggers(routine)
        return [(row.input.get("subject"), row.reason or row.verdict) for row in rows]


@pytest.fixture
async def desk(world):
    async with AsyncExitStack() as cleanup:
        yield Desk(world, cleanup)
