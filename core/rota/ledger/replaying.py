"""A replay is a new trigger with an old one's input. It passes no filter and uses no rate."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import func, select

from rota import problems, routines, runs, tables, triggers
from rota.db import Database, Row, Transaction
from rota.ledger.inputs import NEVER_RUN, offers_for
from rota.problems import Problem
from rota.routines.states import keeps_triggers
from rota.triggers import Offer

if TYPE_CHECKING:
    from rota.egress import Egress

_triggers, _bodies, _runs = tables.triggers, tables.bodies, tables.runs

# What decides whether a trigger can be replayed, without its input.
CANDIDATES = select(
    _triggers,
    _bodies.c.origin,
    func.octet_length(_bodies.c.input).label("size"),
    _runs.c.finished_at,
    _runs.c.dry_run,
).select_from(
    _triggers.outerjoin(_bodies, _bodies.c.trigger_id == _triggers.c.id).outerjoin(
        _runs, _runs.c.id == _triggers.c.run_id
    )
)

_NEVER = {
    "approval": "An approved action is made once, and is never repeated.",
    "chat": "Send the message again in its conversation.",
    "loop": "A loop's runs follow from one another, so one cannot be repeated alone.",
}
_NEVER_RUN = "Automatic replies, delivery reports and Rota's own notices never start a run."


class NoRoom(Problem):
    """Raised in the transaction, so that the refusal is not recorded as work that was lost."""

    def __init__(self, room: int, detail: str) -> None:
        super().__init__(429, "queue_full", detail)
        self.room = room


async def replay(db: Database, egress: Egress, routine: Row, trigger_id: str) -> str:
    """The new trigger's ID. Replaying a duplicate replays the call that it repeated."""
    query = CANDIDATES.where(_triggers.c.routine_id == routine.id)
    old = await db.row(query.where(_triggers.c.id == trigger_id))
    if old and old.verdict == "duplicate":
        old = await db.row(query.where(_triggers.c.id == old.original_id))
    if old is None:
        raise problems.not_found("trigger")
    if cause := why_not(old):
        raise problems.conflict("not_replayable", cause)
    [offer] = await offers_for(db, egress, routine, [old], filters=False)
    if offer == "gone":
        cause = "The email is no longer in its inbox, or that inbox is another member's own."
        raise problems.conflict("not_replayable", cause)
    if not isinstance(offer, Offer):
        raise problems.conflict("not_replayable", _NEVER_RUN)
    async with db.begin() as tx:
        routine = await lock(tx, routine.id)
        if old.kind == "manual":
            return await _start_by_hand(tx, routine, offer)
        [new_id] = await record(tx, routine, [offer])
        return new_id


def why_not(old: Row) -> str | None:
    if old.reason in NEVER_RUN:
        return _NEVER_RUN
    if old.kind in runs.EVENT_KINDS and old.size is None:
        return "Rota counted this one but did not keep it. Have its sender send it again."
    # With its run pruned, a manual start may have been dry too.
    if old.kind == "manual" and old.dry_run is not False:
        return "A replay would make a dry run's writes for real. Start another dry run."
    return _NEVER.get(old.kind)


async def lock(tx: Transaction, routine_id: str) -> Row:
    if routine := await routines.lock(tx, routine_id):
        return routine
    raise problems.conflict("not_replayable", "The routine has been deleted.")


async def record(tx: Transaction, routine: Row, offers: Sequence[Offer]) -> list[str]:
    """All or none."""
    if routine.state in ("draft", "paused") and not keeps_triggers(routine):
        raise problems.conflict("paused", "The routine is not active. Resume it, then replay.")
    outcomes = await triggers.record(tx, offers) if offers else []
    for room, outcome in enumerate(outcomes):
        if outcome.verdict != "accepted":
            raise NoRoom(room, outcome.message or "")
    return [outcome.trigger_id or "" for outcome in outcomes]


async def _start_by_hand(tx: Transaction, routine: Row, offer: Offer) -> str:
    if await runs.unfinished(tx, [routine.id]):
        raise problems.conflict("previous_run_active", "The routine's last run is unfinished.")
    return triggers.run_now(
        tx,
        routine,
        input=offer.input,
        origin=offer.origin,
        replays=offer.replays,
    ).trigger_id
