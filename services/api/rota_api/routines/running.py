"""Run now."""

from typing import Any

from pydantic_core import to_json

from rota import runs, tables, triggers
from rota.db import Row, Transaction
from rota.problems import conflict, forbidden, invalid
from rota.service import Service
from rota_api import agents, named
from rota_api import triggers as trigger_views
from rota_api.callers import Caller
from rota_api.faults import Body, parsed
from rota_api.routines import access
from rota_api.views import Asked


class RunAsked(Asked):
    input: Any = None
    """For a webhook routine: the body of the call."""
    dry_run: bool = False


async def run_now(
    service: Service, caller: Caller, routine_id: str, body: Body
) -> trigger_views.Trigger:
    """Run a routine once, whatever its state, without moving its schedule."""
    async with service.db.begin() as tx:
        routine = await access.own(tx, caller, routine_id, "run")
        asked = parsed(RunAsked, {**body, "input": None})
        await _check_ready(tx, caller, routine, asked.dry_run)
        given = None
        if body.get("input") is not None:
            call = {"event_type": None, "content_type": "application/json", "headers": {}}
            given = to_json(call | {"query": {}, "body": body["input"]})
        queued = triggers.start(
            tx,
            "manual",
            account_id=routine.account_id,
            routine_id=routine.id,
            queue_id=routine.id,
            agent_id=routine.agent_id,
            member_id=routine.created_by,
            conversation_id=routine.channel_id or routine.conversation_id,
            input=given,
            dry_run=asked.dry_run,
        )
        return await trigger_views.read(tx, caller, queued.trigger_id)


async def _check_ready(tx: Transaction, caller: Caller, routine: Row, dry_run: bool) -> None:
    agent = (await named.among(tx, caller, tables.agents, [routine.agent_id])).get(routine.agent_id)
    if agent and not agents.is_open(caller, agent):
        raise forbidden(agents.closed(agent))
    if agent and dry_run and agent.config.get("endpoint"):
        raise invalid({"dry_run": "An endpoint agent makes its own calls, so it has no dry run."})
    if routine.kind == "loop" and routine.state == "ended":
        raise conflict("ended", "The loop has ended, and never restarts.")
    if await runs.unfinished(tx, [routine.id]):
        raise conflict("previous_run_active", "The routine's previous run has not finished.")
