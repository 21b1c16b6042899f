"""What routines, agents, skills and connections share: a name, a key and a version."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

from pydantic import StringConstraints
from sqlalchemy import Select, Table, select, update

from rota.db import Row, Transaction
from rota.names import folded, update_named
from rota.problems import conflict, not_found
from rota.text import storable
from rota_api.callers import Caller
from rota_api.faults import Faults
from rota_api.views import Asked, Paging, View, matching

Key = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Keyed(Asked):
    key: Key | None = None
    """Stays the same through a rename."""


class Versioned(Keyed):
    version: int | None = None
    """The version that this edit is based on. An old one is refused."""


class Named(View):
    id: str
    key: str | None
    version: int
    created_by: str | None
    created_at: datetime
    updated_at: datetime


class NameQuery(Paging):
    name: str | None = None
    key: str | None = None

    def narrow(self, query: Select[Any]) -> Select[Any]:
        return matching(query, folded_name=self.name and folded(self.name), key=self.key)


def live(table: Table, caller: Caller) -> Select[Any]:
    return select(table).where(
        table.c.account_id == caller.account_id, table.c.deleted_at.is_(None)
    )


async def find(
    tx: Transaction, caller: Caller, table: Table, row_id: str, *, lock: bool = False
) -> Row:
    query = live(table, caller).where(table.c.id == storable(row_id))
    row = await tx.row(query.with_for_update(key_share=True) if lock else query)
    if row is None:
        raise not_found(_noun(table))
    return row


async def among(
    tx: Transaction, caller: Caller, table: Table, ids: Iterable[str | None]
) -> dict[str, Row]:
    wanted = set(filter(None, ids))
    rows = await tx.rows(live(table, caller).where(table.c.id.in_(wanted))) if wanted else ()
    return {row.id: row for row in rows}


def check_version(table: Table, row: Row, version: int | None) -> None:
    if version is not None and version != row.version:
        detail = (
            f"The {_noun(table)} is at version {row.version}, and this edit is based on"
            f" {version}. Read it again, then make the edit."
        )
        raise conflict("version_conflict", detail)


async def note_clash(
    tx: Transaction, caller: Caller, table: Table, faults: Faults, row: Row | None
) -> None:
    """A taken name is listed among other faults. Alone, it is the database's to refuse."""
    if faults and (name := faults.sound("name")):
        other = await tx.row(live(table, caller).where(table.c.folded_name == folded(name)))
        if other and not (row and other.id == row.id):
            faults.add("name", f'Another {_noun(table)} is named "{other.name}".')


async def rekey(tx: Transaction, table: Table, row: Row, about: Keyed) -> Row:
    if "key" not in about.model_fields_set or about.key == row.key:
        return row
    return await update_named(tx, table, row.id, row.name, key=about.key)


async def remove(tx: Transaction, table: Table, row: Row, **forgotten: Any) -> None:
    gone = {"deleted_at": tx.now, "version": table.c.version + 1, **forgotten}
    await tx.execute(update(table).where(table.c.id == row.id).values(gone))


def _noun(table: Table) -> str:
    return table.name.removesuffix("s")
