"""Replaying many triggers, oldest first. Asking twice replays none of them twice."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import Select, select

from rota import tables
from rota.db import Database, Row
from rota.ids import new_id
from rota.ledger import inputs, replaying
from rota.runs.statuses import Status
from rota.triggers import Offer

if TYPE_CHECKING:
    from rota.egress import Egress

# One request takes no more than this. The cursor leads on to the rest.
MOST_TRIGGERS = 1000
MOST_BYTES = 8 * 2**20
MOST_FETCHES = 20

_triggers = tables.triggers
# Not \w, which takes in all of Unicode: counted like this, it compiles to 20 MB.
_TriggerId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]

LeftOut = Literal["not_replayable", "unfinished", "already_replayed", "still_filtered", "gone"]


class Selection(BaseModel):
    """Which of a routine's triggers to replay. All that is given must hold."""

    model_config = ConfigDict(extra="forbid")

    trigger_ids: list[_TriggerId] | None = Field(None, max_length=MOST_TRIGGERS)
    verdict: Literal["accepted", "filtered", "refused"] | None = None
    run_status: Status | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    cursor: str | None = Field(None, pattern=r"^[a-z0-9_]{0,64}-[a-z0-9_]{1,64}$")

    @model_validator(mode="after")
    def _is_narrowed(self) -> Self:
        if self.trigger_ids is None and not (self.verdict or self.run_status or self.since):
            raise ValueError("Say what to replay: trigger_ids, verdict, run_status or since.")
        return self


class Replays(BaseModel):
    trigger_ids: list[str]
    """The new triggers."""
    left_out: dict[LeftOut, int]
    next_cursor: str | None
    """Send the same selection with this `cursor` to go on."""


async def replay_many(db: Database, egress: Egress, routine: Row, chosen: Selection) -> Replays:
    """Raises NoRoom only if the queue has room for none."""
    # The cursor keeps its end, or each page's replays would be the next page's candidates.
    after, end = (chosen.cursor or f"-{new_id('trg')}").split("-")
    rows = await db.rows(_query(routine, chosen, after, end))
    page = _within_bounds(rows[:MOST_TRIGGERS])
    causes: dict[str, LeftOut] = {old.id: cause for old in page if (cause := _left_out(old))}
    wanted, filters = [old for old in page if old.id not in causes], chosen.trigger_ids is None
    recovered = await inputs.offers_for(db, egress, routine, wanted, filters=filters)
    offers: dict[str, Offer] = {}
    for old, offer in zip(wanted, recovered, strict=True):
        if isinstance(offer, Offer):
            offers[old.id] = offer
        else:
            causes[old.id] = offer
    trigger_ids, no_room_from = await _record(db, routine, offers, causes)
    done = [old.id for old in page if no_room_from is None or old.id < no_room_from]
    return Replays(
        trigger_ids=trigger_ids,
        left_out=Counter(causes[each] for each in done if each in causes),
        next_cursor=f"{done[-1]}-{end}" if len(done) < len(rows) else None,
    )


def _query(routine: Row, chosen: Selection, after: str, end: str) -> Select[Any]:
    conditions = [_triggers.c.routine_id == routine.id, _triggers.c.id > after]
    conditions += [_triggers.c.id < end, _triggers.c.verdict != "duplicate"]
    if chosen.trigger_ids is not None:
        conditions.append(_triggers.c.id.in_(chosen.trigger_ids))
    elif chosen.run_status is None:
        # Or the same request, sent again, would replay its own replays.
        conditions.append(_triggers.c.original_id.is_(None))
    if chosen.verdict:
        conditions.append(_triggers.c.verdict == chosen.verdict)
    if chosen.run_status:
        conditions.append(tables.runs.c.status == chosen.run_status)
    if chosen.since:
        conditions.append(_triggers.c.occurred_at >= chosen.since)
    if chosen.until:
        conditions.append(_triggers.c.occurred_at < chosen.until)
    query = replaying.CANDIDATES.where(*conditions)
    return query.order_by(_triggers.c.id).limit(MOST_TRIGGERS + 1)


def _within_bounds(rows: Sequence[Row]) -> Sequence[Row]:
    size = fetches = 0
    for count, old in enumerate(rows, 1):
        size += old.size or 0
        fetches += inputs.is_left_in_inbox(old)
        if size >= MOST_BYTES or fetches >= MOST_FETCHES:
            return rows[:count]
    return rows


def _left_out(old: Row) -> LeftOut | None:
    if old.kind == "manual" or replaying.why_not(old):
        return "not_replayable"
    return "unfinished" if old.verdict == "accepted" and old.finished_at is None else None


async def _record(
    db: Database, routine: Row, offers: dict[str, Offer], causes: dict[str, LeftOut]
) -> tuple[list[str], str | None]:
    """The new triggers, and the first old one that the queue had no room for."""
    room = len(offers)
    while offers:
        try:
            async with db.begin() as tx:
                # Under the routine's lock, so that two such requests at once see each other.
                routine = await replaying.lock(tx, routine.id)
                replayed = select(_triggers.c.original_id).where(
                    _triggers.c.routine_id == routine.id,
                    _triggers.c.id > min(offers),
                    _triggers.c.verdict == "accepted",
                    _triggers.c.original_id.in_(offers),
                )
                for row in await tx.rows(replayed):
                    causes[row.original_id] = "already_replayed"
                fresh = [each for each in offers if each not in causes]
                made = await replaying.record(tx, routine, [offers[each] for each in fresh[:room]])
            return made, next(iter(fresh[room:]), None)
        except replaying.NoRoom as full:
            if not full.room:
                raise
            room = full.room
    return [], None
