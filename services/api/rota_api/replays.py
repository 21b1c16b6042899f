"""Replaying triggers, and asking why a routine ran or did not."""

from sqlalchemy import select

from rota import ledger, tables
from rota.checks import creators, finding
from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.db import Transaction
from rota.problems import conflict, not_found
from rota.service import Service
from rota_api import triggers
from rota_api.views import Asked, Instant, View, unpurged


class WhyQuery(Asked):
    at: Instant | None = None


class Why(View):
    explanation: list[str]


async def replay(service: Service, caller: Caller, trigger_id: str) -> triggers.WholeTrigger:
    """Make a new trigger with this one's input."""
    async with service.db.begin() as tx:
        old = await triggers.find(tx, caller, trigger_id)
        if not await finding.one(tx, caller, tables.routines, old.routine_id):
            raise conflict("not_replayable", "The trigger has no routine, or it has been deleted.")
        routine = await creators.own(tx, caller, old.routine_id, "run", lock=False)
    new_id = await ledger.replay(service.db, service.egress, routine, old.id)
    async with service.db.begin() as tx:
        return await triggers.read(tx, caller, new_id)


async def replay_many(
    service: Service, caller: Caller, routine_id: str, body: Body
) -> ledger.Replays:
    """Replay those of a routine's triggers that the body selects."""
    async with service.db.begin() as tx:
        routine = await creators.own(tx, caller, routine_id, "run", lock=False)
    chosen = parsed(ledger.Selection, body)
    return await ledger.replay_many(service.db, service.egress, routine, chosen)


async def why(tx: Transaction, caller: Caller, routine_id: str, query: WhyQuery) -> Why:
    """Explain a routine at a moment, in sentences. A deleted one can be explained until purged."""
    ours = select(tables.routines).filter_by(id=routine_id, account_id=caller.account_id)
    routine = await tx.row(ours.where(unpurged(tables.routines.c.id)))
    if routine is None:
        raise not_found("routine")
    is_private = caller.oversees(routine.created_by)
    return Why(explanation=await ledger.why(tx, routine, query.at, is_private))
