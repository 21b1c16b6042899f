"""Getting back the input of an old trigger: from the ledger, or else from its inbox."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic_core import from_json
from sqlalchemy import select

from rota import problems
from rota.db import Database, Row
from rota.expressions import holds
from rota.inboxes.inbox import InboxError
from rota.routines import EmailStart
from rota.tables import bodies, connections
from rota.triggers import MAX_HOPS, Offer

if TYPE_CHECKING:
    from rota.egress import Egress

Recovered = Offer | Literal["gone", "still_filtered"]

# Not even a member who names such an email can have it run.
NEVER_RUN = ("auto_reply", "report", "own_mail")


def is_left_in_inbox(old: Row) -> bool:
    return bool(old.kind == "email" and old.verdict != "accepted")


async def offers_for(
    db: Database, egress: Egress, routine: Row, olds: Sequence[Row], *, filters: bool
) -> list[Recovered]:
    """With `filters`, what was not accepted before must pass the routine's filters as they are now.

    This may read an inbox, so hold no transaction.
    """
    stored = await db.rows(select(bodies).where(bodies.c.trigger_id.in_(old.id for old in olds)))
    inputs = {body.trigger_id: body.input for body in stored}
    closed = await _closed_inboxes(db, routine, olds)
    recovered: list[Recovered] = []
    for old in olds:
        offer = Offer(old.routine_id, old.kind, inputs.get(old.id), old.key, replays=old.id)
        # In turn, or a due time's replay would be skipped for overlapping the run before it.
        offer.origin, offer.hops, offer.in_turn = old.origin, old.hops, old.kind == "schedule"
        if old.origin and old.origin["connection_id"] in closed:
            offer.origin = None
        if is_left_in_inbox(old):
            recovered.append(await _fetched(db, egress, routine, offer, filters))
        elif filters and old.verdict == "filtered" and not await _passes(routine, offer):
            recovered.append("still_filtered")
        else:
            recovered.append(offer)
    return recovered


async def _closed_inboxes(db: Database, routine: Row, olds: Sequence[Row]) -> set[str]:
    """After a take-over, old mail can lie in an inbox that is another member's own."""
    ids, inbox = {old.origin["connection_id"] for old in olds if old.origin}, connections.c
    anothers = (inbox.id.in_(ids), ~inbox.shared, inbox.created_by != routine.created_by)
    return {row.id for row in await db.rows(select(inbox.id).where(*anothers))} if ids else set()


async def _passes(routine: Row, call: Offer) -> bool:
    wanted = routine.config["start"].get("filter")
    return call.hops <= MAX_HOPS and (
        not wanted or await asyncio.to_thread(holds, wanted, from_json(call.input or b"{}"))
    )


async def _fetched(
    db: Database, egress: Egress, routine: Row, offer: Offer, filters: bool
) -> Recovered:
    from rota.inboxes import lookup, screening

    try:
        mail = await lookup.fetch_again(db, egress, offer.origin) if offer.origin else None
    except InboxError as error:
        raise problems.conflict("inbox_unavailable", str(error)) from None
    if mail is None:
        return "gone"
    objection = screening.objection(mail.email, EmailStart.model_validate(routine.config["start"]))
    if objection and (filters or objection.reason in NEVER_RUN):
        return "still_filtered"
    offer.input, offer.origin = mail.input, mail.origin
    return offer
