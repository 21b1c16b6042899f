"""When each inbox was last checked, and what is wrong with it."""

from collections.abc import Iterable

from sqlalchemy import select

from rota.db import Row, Transaction
from rota.tables.mailwatch import watches


async def of(tx: Transaction, connection_ids: Iterable[str]) -> dict[str, Row]:
    """`checked_at`, `problem` and `failing_since`. An inbox that nobody watches is left out."""
    if not (wanted := list(connection_ids)):
        return {}
    column = watches.c
    query = select(column.connection_id, column.checked_at, column.problem, column.failing_since)
    rows = await tx.rows(query.where(column.connection_id.in_(wanted)))
    return {row.connection_id: row for row in rows}
