"""Removing rows of history in small batches, each with the rows that belong to it."""

from collections.abc import Mapping
from typing import Any

from prometheus_client import Counter

from rota.db import Transaction

REMOVED = Counter("rota_pruned_rows_total", "Rows removed by pruning and purging.", ["table"])

# Small enough that no lock is held, and no run delayed, for more than a few milliseconds.
BATCH = 500

# The columns that point at a table's rows with no foreign key to cascade from.
BELONGINGS = {
    "runs": ("journal.run_id", "files.run_id", "callbacks.run_id", "run_approvals.run_id"),
    "triggers": ("bodies.trigger_id",),
}


async def remove(tx: Transaction, choices: Mapping[str, str], **parameters: Any) -> bool:
    """Each table's query chooses the IDs that may go. Returns whether more may be left."""
    has_more = False
    for table, query in choices.items():
        belongings = "".join(
            f", gone_{n} AS (DELETE FROM {column.partition('.')[0]}"
            f" WHERE {column} = ANY(ARRAY(SELECT id FROM chosen)))"
            for n, column in enumerate(BELONGINGS.get(table, ()))
        )
        statement = (
            f"WITH chosen AS MATERIALIZED ({query} LIMIT {BATCH}) {belongings}"
            f" DELETE FROM {table} WHERE id = ANY(ARRAY(SELECT id FROM chosen))"
        )
        count = await tx.execute(statement, **parameters)
        REMOVED.labels(table).inc(count)
        has_more |= count >= BATCH
    return has_more
