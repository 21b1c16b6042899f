"""The ledger of triggers, and their inputs."""

from sqlalchemy import BigInteger, CheckConstraint, Column, Index, LargeBinary, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from rota.tables.columns import Id, Instant, counter, flag, growing, key, metadata, required

triggers = Table(
    "triggers",
    metadata,
    key(),
    required("account_id", Id),
    Column("routine_id", Id),
    required("kind"),
    required("verdict"),
    Column("reason", Text),
    Column("message", Text),
    Column("key", Id, nullable=False, server_default=""),
    # With the key, what makes two triggers the same. Null where there is nothing to go by.
    Column("fingerprint", Id),
    # Names the row that repeated refusals and duplicates share.
    Column("tally", Id),
    counter("count", BigInteger, start=1),
    Column("position", BigInteger),  # Its number in the routine's queue.
    required("occurred_at", Instant),
    Column("last_occurred_at", Instant),
    Column("due_at", Instant),
    flag("in_turn"),  # A caught-up due time, which waits for the one before it.
    Column("original_id", Id),  # The trigger that this one replays or duplicates.
    Column("run_id", Id),
    counter("hops"),
    Column("traceparent", Text),
    CheckConstraint(
        "verdict IN ('accepted', 'duplicate', 'filtered', 'refused')", name="verdict_known"
    ),
    Index(
        "triggers_once",
        "key",
        "routine_id",
        "fingerprint",
        unique=True,
        postgresql_where=text("fingerprint IS NOT NULL"),
    ),
    Index(None, "routine_id", "tally", unique=True, postgresql_where=text("tally IS NOT NULL")),
    Index(
        None, "routine_id", "position", unique=True, postgresql_where=text("position IS NOT NULL")
    ),
    Index(None, "routine_id", "id"),
    Index(None, "account_id", "id"),
    Index(
        "triggers_not_accepted", "account_id", "id", postgresql_where=text("verdict <> 'accepted'")
    ),
    **growing(fillfactor=70),  # Room to set `run_id` without touching an index.
)

# A trigger's input as JSON. It is bytes because it may hold what Postgres text cannot.
bodies = Table(
    "bodies",
    metadata,
    key("trigger_id"),
    required("input", LargeBinary),
    Column("origin", JSONB(none_as_null=True)),  # For Rota alone: where to fetch it again.
    **growing(),
)
