import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from rota import approvals, conversations, routines, transcripts, triggers
from rota.approvals import Decision, grants
from rota.runs import UNFINISHED
from rota_runner.main import serve
from rota_runner.perform import perform
from tests.support.waiting import until

NEVER = {"kind": "schedule", "schedule": {"kind": "once", "at": "2099-01-01T09:00"}}


class Desk:
    """A real runner in this process, and a member who sets it to work."""

    def __init__(self, world, model):
        self.world, self.db, self.model = world, world.db, model
        self.perform = perform
        self._has_model = False

    @asynccontextmanager
    async def runner(self, **settings):
        settings = {"lease_seconds": 30} | settings
        async with self.world.service("runner", **settings).running() as service:
            self.db.publisher = service.db.publisher
            serving = asyncio.create_task(serve(service, lambda work: self.perform(work)))
            try:
                await until(lambda: service.bus.is_connected, "the bus")
                yield self
            finally:
                service.stopping.set()
                await serving
                self.db.publisher = None

    async def agent(self, *connections, **fields):
        if not self._has_model:
            self._has_model = await self.world.connection(**self.model.connection())
        tools = [(await self.world.connection(**each)).id for each in connections]
        return await self.world.agent(**{"model": "local:scripted", "tools": tools} | fields)

    async def routine(self, agent=None, start=NEVER, **fields):
        return await self.world.routine(start, agent=agent or await self.agent(), **fields)

    async def start(self, routine, body=None, **fields):
        """Set off one run as the routine's own trigger would, and return its ID."""
        if routine.kind in ("schedule", "loop"):
            fields.setdefault("due_at", (await self.db.row("SELECT now()")).now)
        outcome = await self.world.offer(routine, body, **fields)

        async def run_id():
            return (await self.world.one("triggers", id=outcome.trigger_id)).run_id

        return await until(run_id, "a run")

    async def reached(self, run_id, status=None):
        async def settled():
            run = await self.world.one("runs", id=run_id)
            return (run.status == status or run.status not in UNFINISHED) and run

        run = await until(settled, f"the run to be {status or 'finished'}")
        assert status in (None, run.status), f"{run.reason}: {run.message}"
        return run

    async def run(self, routine, body=None, status=None, **fields):
        return await self.reached(await self.start(routine, body, **fields), status)

    async def run_now(self, routine, **fields):
        return await self.reached((await self.world.run_now(routine, **fields)).run_id)

    async def chat(self, agent, text, member=None, **fields):
        member = member or self.world.owner
        async with self.db.begin() as tx:
            place = await conversations.direct(tx, member.account_id, member.id, agent.id)
            message_id = conversations.post(tx, place, "user", text, author_id=member.id)
            queued = triggers.start(
                tx,
                "chat",
                account_id=member.account_id,
                routine_id=None,
                queue_id=place,
                agent_id=agent.id,
                member_id=member.id,
                conversation_id=place,
                input=json.dumps({"text": text, "message_id": message_id}).encode(),
                **fields,
            )
        return await self.reached(queued.run_id)

    async def pending(self):
        [approval] = await until(lambda: self.world.rows("approvals", status="pending"), "a card")
        return approval

    async def decide(self, approval, approves=True, by=None, **fields):
        async with self.db.begin() as tx:
            decision = Decision(approves, **fields)
            return await approvals.decide(tx, approval.id, decision, by or self.world.owner)

    async def approved_run(self, approval, status=None, **fields):
        """Approve a deferred action, and return the run that makes it."""
        await self.decide(approval, **fields)
        [run] = await self.world.rows("runs", options={"approval_id": approval.id})
        return await self.reached(run.id, status)

    async def grant(self, routine, tool, **terms):
        async with self.db.begin() as tx:
            return await grants.create(
                tx, routine, grants.Terms(tool=tool, **terms), self.world.owner
            )

    async def edit(self, routine, **changes):
        config = routines.RoutineConfig(**routine.config | changes)
        saved = await self.world.change(routine, routines.save, config)
        async with self.db.begin() as tx:
            await grants.lapse(tx, saved)
        return saved

    async def transcript(self, run, kind=None):
        async with self.db.begin() as tx:
            return [e for e in await transcripts.read(tx, run.id) if kind in (None, e["kind"])]

    async def statuses(self, run):
        return [result["status"] for result in await self.transcript(run, "result")]


@pytest.fixture
def idle_desk(world, model, monkeypatch):
    """With no runner yet."""
    monkeypatch.setattr("rota_runner.agents.asking.FIRST_PAUSE", 0.01)
    monkeypatch.setattr("rota_runner.agents.sending.RETRY_PAUSES", (0.01,))
    return Desk(world, model)


@pytest.fixture
async def desk(idle_desk):
    async with idle_desk.runner():
        yield idle_desk


@pytest.fixture
async def clerk(idle_desk, shop):
    """An agent with the shop's tools, of which `refund` is a spend."""
    return await idle_desk.agent(shop.connection(effects={"refund": "spend"}))
