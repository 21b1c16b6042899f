import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from rota import notices, runs
from rota.ids import new_id
from rota.tables.agents_work import approvals
from rota_notifier.main import serve
from tests.support.waiting import until


class Desk:
    """Ends runs as a runner would, and runs notifiers in this process."""

    def __init__(self, world, smtp):
        self.world, self.smtp = world, smtp

    @asynccontextmanager
    async def notifier(self, **settings):
        service = self.world.service("notifier", **{"smtp_url": self.smtp.url} | settings)
        async with service.running():
            serving = asyncio.create_task(serve(service))
            try:
                yield service
            finally:
                service.stopping.set()
                await serving

    async def settle(self, **settings):
        """Run a notifier until nothing is owed."""
        async with self.notifier(**settings):
            await self.settled()

    async def settled(self):
        owed = """
            SELECT FROM notice_requests UNION ALL SELECT FROM deliveries WHERE status = 'pending'
            UNION ALL SELECT FROM digests WHERE due_at <= now()
            UNION ALL SELECT FROM expectation_checks WHERE check_at <= now()
        """

        async def is_settled():
            return not await self.world.sql(owed)

        await until(is_settled)

    async def run(self, routine, kind=None, ago=timedelta(0), **columns):
        run_id = new_id("run")
        async with self.world.db.begin() as tx:
            about = {"account_id": routine.account_id, "routine_id": routine.id, "queue_id": run_id}
            about |= {"agent_id": routine.agent_id, "member_id": routine.created_by}
            about |= {"status": "running", "lease_until": tx.now, "notifies": True}
            runs.add(tx, run_id, kind or routine.kind, [], tx.now - ago, **about | columns)
        return run_id

    async def end(self, routine, ending, kind=None, **columns):
        run_id = await self.run(routine, kind, **columns)
        async with self.world.db.begin() as tx:
            assert await runs.end(tx, run_id, ending)
        return run_id

    async def succeed(self, routine, result="All is well.", kind=None, **columns):
        return await self.end(routine, runs.Ending("succeeded", result=result), kind, **columns)

    async def fail(self, routine):
        return await self.end(routine, runs.Ending("failed", "model_error", "The model said no."))

    async def request(self, cause, **detail):
        async with self.world.db.begin() as tx:
            notices.request(tx, cause, self.world.account.id, **detail)

    async def ask(self, routine, effect="write", message="Post it?"):
        approval_id, run_id = new_id("apr"), await self.run(routine)
        about = {"routine_id": routine.id, "run_id": run_id}
        async with self.world.db.begin() as tx:
            card = {"kind": "action", "effect": effect, "message": message, "status": "pending"}
            card |= {"arguments": {"to": "kim@example.org"}, "detail": {}, "flags": []}
            whose = {"agent_id": routine.agent_id, "member_id": routine.created_by}
            whose |= {"account_id": routine.account_id, "expires_at": tx.now + timedelta(hours=1)}
            tx.add(approvals, id=approval_id, **about, **card, **whose)
            notices.request(tx, "approval", routine.account_id, **about, approval_id=approval_id)
        return approval_id

    async def scheduled(self, **fields):
        yearly = {"kind": "cron", "expression": "0 8 1 7 *"}
        return await self.world.routine({"kind": "schedule", "schedule": yearly}, **fields)

    async def delivery(self, run_id, words="", **equal):
        """Wait until the run's delivery says those words."""

        async def found():
            rows = await self.world.rows("deliveries", run_id=run_id, **equal)
            return [row for row in rows if words in row.message]

        return (await until(found))[0]

    @property
    def subjects(self):
        return [mail.subject for mail in self.smtp.mails]

    @property
    def recipients(self):
        return sorted(address for mail in self.smtp.mails for address in mail.recipients)


@pytest.fixture
def desk(world, smtp):
    return Desk(world, smtp)
