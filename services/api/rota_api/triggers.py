"""The ledger of triggers. Every member sees verdicts; what was sent is for creator and admins."""

from datetime import datetime
from typing import Any

from pydantic import PrivateAttr
from sqlalchemy import Select, func, select, text

from rota import tables
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.problems import not_found
from rota.triggers import stored_key
from rota.triggers.offers import Verdict
from rota_api.views import Page, Period, View, matching, paged, unpurged

_triggers, _routines, _runs = tables.triggers.c, tables.routines.c, tables.runs.c
# A chat message has no routine, and belongs to whoever sent it.
_SENDER = select(_runs.member_id).where(_runs.id == _triggers.run_id).scalar_subquery()
_OWNER = func.coalesce(_routines.created_by, _SENDER)


class Trigger(View):
    id: str
    routine_id: str | None
    routine_name: str | None
    kind: str
    verdict: Verdict
    reason: str | None
    message: str | None
    key: str | None
    count: int
    occurred_at: datetime
    last_occurred_at: datetime | None
    original_id: str | None
    """The trigger that this one replays or duplicates."""
    run_id: str | None


class WholeTrigger(Trigger):
    input: Any = None
    _input_json: bytes | None = PrivateAttr(None)

    @property
    def input_json(self) -> bytes | None:
        """As it was stored. Parsing it would round long numbers."""
        return self._input_json

    def encoded(self) -> bytes:
        rest = self.model_dump_json(exclude={"input"}, warnings=False).encode()
        return b'%s,"input":%s}' % (rest[:-1], self._input_json or b"null")


class TriggerQuery(Period):
    routine_id: str | None = None
    key: str | None = None
    verdict: Verdict | None = None


async def listed(tx: Transaction, caller: Caller, query: TriggerQuery) -> Page[Trigger]:
    wanted = matching(_visible(caller), routine_id=query.routine_id, verdict=query.verdict)
    if query.verdict not in (None, "accepted"):
        # Spelt out, so that a prepared statement can use the partial index too.
        wanted = wanted.where(text("verdict <> 'accepted'"))
    if query.key:
        keys = {stored_key(each) for each in (query.key, query.key.strip("<> "))}
        keys.add(stored_key(f"<{query.key.strip('<> ')}>"))
        wanted = wanted.where(_triggers.key.in_(keys), _triggers.fingerprint.is_not(None))
        if not caller.is_admin:
            wanted = wanted.where(_routines.created_by == caller.id)
    wanted = wanted.where(*query.bounds(_triggers.id, "trg"))
    return await paged(tx, wanted, query, lambda row: Trigger.of(row, **_private(caller, row)))


async def read(tx: Transaction, caller: Caller, trigger_id: str) -> WholeTrigger:
    row = await find(tx, caller, trigger_id)
    view = WholeTrigger.of(row, **_private(caller, row))
    if _may_read(caller, row):
        stored = select(tables.bodies.c.input).where(tables.bodies.c.trigger_id == row.id)
        view._input_json = await tx.value(stored)
    return view


async def find(tx: Transaction, caller: Caller, trigger_id: str) -> Row:
    row = await tx.row(_visible(caller).where(_triggers.id == trigger_id))
    if row is None:
        raise not_found("trigger")
    return row


def _visible(caller: Caller) -> Select[Any]:
    return (
        select(tables.triggers, _routines.name.label("routine_name"), _OWNER.label("owner_id"))
        .outerjoin(tables.routines, _routines.id == _triggers.routine_id)
        .where(_triggers.account_id == caller.account_id, unpurged(_triggers.routine_id))
    )


def _may_read(caller: Caller, row: Row) -> bool:
    return caller.oversees(row.owner_id) if row.routine_id else bool(caller.id == row.owner_id)


def _private(caller: Caller, row: Row) -> dict[str, Any]:
    """A key or a sentence can name an email's sender."""
    return {"key": row.key or None} if _may_read(caller, row) else {"key": None, "message": None}
