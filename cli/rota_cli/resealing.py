"""Key rotation: every sealed column, sealed again with the first key."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Column, bindparam, select, tuple_, update

from rota.db import Database
from rota.secrets import Secrets, WrongKey
from rota.tables import metadata

# Small, because each row is locked against the services until its batch commits.
BATCH = 200


def sealed_columns() -> Iterator[Column[str]]:
    for table in metadata.sorted_tables:
        yield from (column for column in table.columns if column.info.get("sealed"))


async def reseal(db: Database) -> int:
    """Return how many secrets had an older key. It can be interrupted, and run again."""
    return sum([await _reseal(db, column) for column in sealed_columns()])


async def _reseal(db: Database, column: Column[str]) -> int:
    newest = Secrets(db.settings.secret_key[:1])
    keys = list(column.table.primary_key)
    batch = select(column, *keys).where(column.is_not(None)).order_by(*keys).limit(BATCH)
    this_row = [key == bindparam(f"key_{number}") for number, key in enumerate(keys)]
    rewrite = update(column.table).where(*this_row).values({column: bindparam("resealed")})
    count, query = 0, batch
    while True:
        async with db.begin() as tx:
            rows = await tx.rows(query.with_for_update(key_share=True))
            for sealed, *key in rows:
                if not _opens(newest, sealed):
                    row: dict[str, Any] = {f"key_{number}": part for number, part in enumerate(key)}
                    resealed = newest.seal(db.secrets.open(sealed))
                    count += await tx.execute(rewrite, resealed=resealed, **row)
        if len(rows) < BATCH:
            return count
        query = batch.where(tuple_(*keys) > tuple(rows[-1][1:]))


def _opens(secrets: Secrets, sealed: str) -> bool:
    try:
        secrets.open(sealed)
    except WrongKey:
        return False
    return True
