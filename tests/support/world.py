"""An account on a real database, for tests that call the core and the services' steps directly."""

import json
from uuid import uuid4

import pytest
from sqlalchemy import select

from rota import accounts, agents, connections, routines, schedules, settings, tables, triggers
from rota.db import Database
from rota.service import Service

SECRET_KEY = "a-key-that-is-only-for-tests"
SHORT_INTERVALS = {"min_interval_seconds": 1, "min_loop_seconds": 1, "mail_poll_seconds": 1}


def settings_for(database_url, nats_url, **overrides):
    given = {"secret_key": SECRET_KEY, "lease_seconds": 3, "egress_allow": "127.0.0.0/8"}
    given |= {"model": "echo", "database_url": database_url, "nats_url": nats_url}
    return settings.load(**given | overrides)


class World:
    def __init__(self, db):
        self.db, self.settings = db, db.settings

    async def populate(self, **limits):
        async with self.db.begin() as tx:
            email = f"owner-{uuid4().hex[:8]}@example.com"
            made = await accounts.create(
                tx, "Shop", email, "Europe/Berlin", SHORT_INTERVALS | limits
            )
        self.account, self.owner, self.token = made
        self.echo = await self.agent(model="echo")
        return self

    async def other_account(self, **limits):
        return await World(self.db).populate(**limits)

    def service(self, name, **overrides):
        """A service in this process. Enter `service.running()`, which closes it."""
        return Service(name, self.settings.model_copy(update=overrides))

    async def limit(self, **limits):
        await self.sql(
            "UPDATE accounts SET limits = (limits::jsonb || %(more)s::jsonb)::text,"
            " version = version + 1 WHERE id = %(id)s",
            more=json.dumps(limits),
            id=self.account.id,
        )

    async def member(self, role="member"):
        async with self.db.begin() as tx:
            email = f"{role}-{uuid4().hex[:8]}@example.com"
            return await accounts.add_member(tx, self.account.id, email, role)

    async def agent(self, **fields):
        config = agents.AgentConfig(**{"name": f"Agent {uuid4().hex[:8]}"} | fields)
        async with self.db.begin() as tx:
            return await agents.create(tx, self.account.id, config, by=self.owner.id)

    async def connection(self, shared=True, **fields):
        config = connections.CONNECTION.validate_python({"name": f"c{uuid4().hex[:8]}"} | fields)
        async with self.db.begin() as tx:
            return await connections.create(
                tx, self.account.id, config, by=self.owner.id, shared=shared
            )

    async def routine(self, start=None, *, agent=None, creator=None, state="active", **fields):
        given = {"name": f"Routine {uuid4().hex[:8]}", "instruction": "Report."}
        given |= {"agent_id": (agent or self.echo).id, "start": start or {"kind": "webhook"}}
        config = routines.RoutineConfig(**given | fields)
        async with self.db.begin() as tx:
            if config.start.kind == "schedule":
                zone = self.account.timezone
                config.start.schedule = schedules.settle(config.start.schedule, zone, tx.now)
            return await routines.create(tx, creator or self.owner, config, state)

    async def change(self, routine, action, *arguments):
        """Call `routines.pause`, `activate`, `save`, `delete` or their kin on the routine."""
        async with self.db.begin() as tx:
            return await action(tx, await routines.lock(tx, routine.id), *arguments)

    async def offer(self, routine, body=None, **fields):
        """Record one trigger of the routine's kind, and return its outcome."""
        given = {"input": None if body is None else json.dumps({"body": body}).encode()} | fields
        async with self.db.begin() as tx:
            [outcome] = await triggers.record(
                tx, [triggers.Offer(routine.id, routine.kind, **given)]
            )
        return outcome

    async def run_now(self, routine, **fields):
        async with self.db.begin() as tx:
            return triggers.run_now(
                tx,
                routine,
                **fields,
            )

    async def rows(self, table, **equal):
        """The matching rows, oldest first."""
        table = tables.metadata.tables[table]
        return await self.db.rows(select(table).filter_by(**equal).order_by(*table.primary_key))

    async def one(self, table, **equal):
        [row] = await self.rows(table, **equal)
        return row

    async def sql(self, statement, **parameters):
        async with self.db.begin() as tx:
            return await tx.execute(statement, **parameters)


@pytest.fixture
async def db(database_url, nats_url):
    db = Database(settings_for(database_url, nats_url))
    yield db
    await db.close()


@pytest.fixture
async def world(db):
    return await World(db).populate()
