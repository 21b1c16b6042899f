"""Finding the things of the caller's account that a request names. No other account's exist."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from sqlalchemy import Select, Table, any_, bindparam, select

from rota import tables
from rota.checks.caller import Caller
from rota.checks.faults import Faults
from rota.db import Row, Transaction
from rota.names import folded, name_taken, noun_of
from rota.problems import not_found
from rota.text import storable


def live(table: Table, caller: Caller) -> Select[Any]:
    return select(table).where(
        table.c.account_id == caller.account_id, table.c.deleted_at.is_(None)
    )


async def find(
    tx: Transaction, caller: Caller, table: Table, row_id: str, *, lock: bool = False
) -> Row:
    row = await tx.row(_by_ids(table, lock), account_id=caller.account_id, ids=[storable(row_id)])
    if row is None or row.deleted_at:
        raise not_found(noun_of(table))
    return row


async def one(tx: Transaction, caller: Caller, table: Table, row_id: str | None) -> Row | None:
    return (await among(tx, caller, table, [row_id])).get(row_id or "")


async def among(
    tx: Transaction, caller: Caller, table: Table, ids: Iterable[str | None]
) -> dict[str, Row]:
    if not (wanted := list(filter(None, ids))):
        return {}
    rows = await tx.rows(_by_ids(table, lock=False), account_id=caller.account_id, ids=wanted)
    return {row.id: row for row in rows if not row.deleted_at}


async def note_clash(
    tx: Transaction, caller: Caller, table: Table, faults: Faults, row: Row | None
) -> None:
    """A taken name is listed among other faults. Alone, it is the database's to refuse."""
    if faults and (name := faults.sound("name")):
        other = await tx.row(live(table, caller).where(table.c.folded_name == folded(name)))
        if other and not (row and other.id == row.id):
            faults.add("name", name_taken(table, name).detail)


def members_of(caller: Caller) -> Select[Any]:
    ours = tables.members.c.account_id == caller.account_id
    return select(tables.members).where(ours, tables.members.c.removed_at.is_(None))


async def check_members(tx: Transaction, caller: Caller, faults: Faults, field: str) -> None:
    if ids := faults.sound(field):
        known = {
            row.id for row in await tx.rows(members_of(caller).where(tables.members.c.id.in_(ids)))
        }
        for number, member_id in enumerate(ids):
            if member_id not in known:
                faults.add(f"{field}.{number}", "There is no such member.")


@cache
def _by_ids(table: Table, lock: bool) -> Select[Any]:
    """With the deleted ones. Leaving them out would let Postgres read a whole index of names."""
    ours = table.c.account_id == bindparam("account_id")
    query = select(table).where(ours, table.c.id == any_(bindparam("ids")))
    return query.with_for_update(key_share=True) if lock else query
