"""Standing grants. Whoever decides a routine's approvals can give, change and revoke them."""

from datetime import datetime
from typing import Any

from sqlalchemy import Select, or_, select

from rota import tables
from rota.approvals import grants
from rota.approvals.grants import Terms
from rota.checks import creators, finding
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults, parsed
from rota.db import Row, Transaction
from rota.problems import not_found
from rota.tables.agents_work import grants as table
from rota_api.views import Page, Paging, View, matching, paged

_routines = tables.routines.c


class NewGrant(Terms):
    routine_id: str


class GrantQuery(Paging):
    routine_id: str | None = None


class Grant(View):
    id: str
    routine_id: str
    routine_name: str
    tool: str
    condition: str | None
    per_day: int | None
    expires_at: datetime | None
    lapsed_at: datetime | None
    """When the routine's instruction, skill or agent changed."""
    in_force: bool
    created_by: str
    created_at: datetime


async def create(tx: Transaction, caller: Caller, body: Body) -> Grant:
    caller.must_not_be_viewer()
    faults = Faults(body)
    new, routine_id, routine = faults.read(NewGrant), faults.sound("routine_id"), None
    if routine_id is not None:
        routine = await _routine(tx, caller, routine_id, lock=True)
    grant = await grants.create(tx, routine, faults.settle(new), by=caller)
    return await read(tx, caller, grant.id)


async def listed(tx: Transaction, caller: Caller, query: GrantQuery) -> Page[Grant]:
    wanted = matching(_all(caller), routine_id=query.routine_id)
    if not caller.is_admin:
        is_approver = _routines.config["approvers"].has_key(caller.id)
        wanted = wanted.where(or_(_routines.created_by == caller.id, is_approver))
    return await paged(tx, wanted, query, lambda row: _view(tx, row))


async def read(tx: Transaction, caller: Caller, grant_id: str) -> Grant:
    grant, _ = await _find(tx, caller, grant_id, lock=False)
    return _view(tx, grant)


async def edit(tx: Transaction, caller: Caller, grant_id: str, body: Body) -> Grant:
    """A grant that has lapsed stays so."""
    grant, routine = await _find(tx, caller, grant_id, lock=True)
    caller.must_not_be_viewer()
    old = {name: getattr(grant, name) for name in Terms.model_fields}
    await grants.change(tx, routine, grant, parsed(Terms, {**old, **body}))
    return await read(tx, caller, grant_id)


async def delete(tx: Transaction, caller: Caller, grant_id: str) -> None:
    grant, _ = await _find(tx, caller, grant_id, lock=False)
    caller.must_not_be_viewer()
    await tx.execute(table.delete().where(table.c.id == grant.id))


def _all(caller: Caller) -> Select[Any]:
    return (
        select(table, _routines.name.label("routine_name"))
        .join(tables.routines, _routines.id == table.c.routine_id)
        .where(table.c.account_id == caller.account_id, _routines.deleted_at.is_(None))
    )


async def _find(tx: Transaction, caller: Caller, grant_id: str, lock: bool) -> tuple[Row, Row]:
    grant = await tx.row(_all(caller).where(table.c.id == grant_id))
    if grant is None:
        raise not_found("grant")
    return grant, await _routine(tx, caller, grant.routine_id, lock)


async def _routine(tx: Transaction, caller: Caller, routine_id: str, lock: bool) -> Row:
    routine = await finding.find(tx, caller, tables.routines, routine_id, lock=lock)
    if caller.id not in routine.config.get("approvers", ()):
        to = "manage its grants, as can its approvers"
        await creators.must_oversee(tx, caller, routine.created_by, to)
    return routine


def _view(tx: Transaction, row: Row) -> Grant:
    has_expired = row.expires_at is not None and row.expires_at <= tx.now
    return Grant.of(row, in_force=not (row.lapsed_at or has_expired))
