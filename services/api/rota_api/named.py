"""What routines, agents, skills and connections share: a name, a key and a version."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import StringConstraints
from sqlalchemy import Select, Table, update

from rota.db import Row, Transaction
from rota.names import folded, noun_of, set_key
from rota.problems import conflict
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


def check_version(table: Table, row: Row, version: int | None) -> None:
    if version is not None and version != row.version:
        detail = (
            f"The {noun_of(table)} is at version {row.version}, and this edit is based on"
            f" {version}. Read it again, then make the edit."
        )
        raise conflict("version_conflict", detail)


async def rekey(tx: Transaction, table: Table, row: Row, about: Keyed) -> None:
    if "key" in about.model_fields_set:
        await set_key(tx, table, row, about.key)


async def remove(tx: Transaction, table: Table, row: Row, **forgotten: Any) -> None:
    gone = {"deleted_at": tx.now, "version": table.c.version + 1, **forgotten}
    await tx.execute(update(table).where(table.c.id == row.id).values(gone))
