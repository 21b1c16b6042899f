"""Due times, and purges under way."""

from sqlalchemy import Column, Index, Table, text

from rota.tables.columns import Instant, counter, key, metadata

# One row for each schedule or loop. `next_due_at` is null while nothing is due.
due_times = Table(
    "due_times",
    metadata,
    key("routine_id"),
    Column("next_due_at", Instant),
    counter("fired"),
    Index(None, "next_due_at", "routine_id", postgresql_where=text("next_due_at IS NOT NULL")),
)

# Deleted routines whose history is still to be removed.
purges = Table("purges", metadata, key("routine_id"))
