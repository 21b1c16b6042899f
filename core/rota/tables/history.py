"""Runs, their journals and their cost, and what admission works from."""

from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    Column,
    Date,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from rota.tables.columns import (
    HOT,
    PASSING,
    Id,
    Instant,
    counter,
    flag,
    growing,
    key,
    metadata,
    required,
    stamp,
)

runs = Table(
    "runs",
    metadata,
    key(),
    required("account_id", Id),
    Column("routine_id", Id),
    # Runs that share a queue go one at a time: a routine's, a chat's, a backtest's.
    required("queue_id", Id),
    required("agent_id", Id),
    required("member_id", Id),  # Whom it acts as.
    required("kind"),  # Its triggers' kind.
    required("pool"),  # Which of the account's two caps it counts against.
    required("trigger_ids", ARRAY(Text)),
    flag("dry_run"),
    flag("in_turn"),
    Column("options", JSONB(none_as_null=True)),
    required("status"),
    Column("reason", Text),
    Column("message", Text),
    Column("result", Text),
    counter("sequence"),  # Of its latest event.
    counter("attempt"),
    counter("crashes"),
    counter("journalled"),  # How many entries its journal has.
    flag("holds_queue"),  # While it waits for a person, the queue's next run waits too.
    Column("plan", ARRAY(Text)),  # The revisions of its agent, routine and skill.
    Column("model", Text),
    Column("effort", Text),
    Column("conversation_id", Id),
    flag("notifies"),  # Its success is mailed or delivered.
    required("planned_at", Instant),
    required("queued_at", Instant),
    Column("started_at", Instant),
    Column("claimed_at", Instant),
    Column("lease_until", Instant),
    Column("finished_at", Instant),
    counter("seconds_used", Double),  # By earlier attempts.
    counter("input_tokens", BigInteger),
    counter("output_tokens", BigInteger),
    Column("cost_usd", Double, server_default=text("0")),  # Null: unknown.
    counter("hops"),
    Column("traceparent", Text),
    CheckConstraint("(status = 'running') = (lease_until IS NOT NULL)", name="running_is_leased"),
    CheckConstraint(
        "(status IN ('queued', 'running', 'waiting')) = (finished_at IS NULL)",
        name="final_is_finished",
    ),
    Index(
        "runs_one_at_a_time",
        "account_id",  # A queue has one account. With it, this index also serves the caps.
        "queue_id",
        unique=True,
        postgresql_where=text("status = 'running'"),
    ),
    Index(
        "runs_in_line",
        "queue_id",
        "id",
        postgresql_where=text("status = 'queued' OR status = 'waiting' AND holds_queue"),
    ),
    Index(
        "runs_blocked",
        "account_id",
        "reason",
        "pool",
        "id",
        postgresql_where=text("status = 'queued'"),
    ),
    Index(None, "routine_id", "id"),
    Index(None, "account_id", "id"),
    Index(None, "account_id", "status", "id", postgresql_where=text("status <> 'succeeded'")),
    **growing(),
)

journal = Table(
    "journal",
    metadata,
    key("run_id"),
    Column("position", Integer, primary_key=True, autoincrement=False),
    required("kind"),
    required("data", LargeBinary),  # JSON.
    stamp(),
    **growing(),
)

# Admission locks this row to count and start an account's runs.
slots = Table("slots", metadata, key("account_id"), stamp("served_at"), **HOT)

# "Look at this queue then." Anyone inserts; admission deletes what it has seen. So no wake-up is
# lost, and none waits for a lock.
ready = Table(
    "ready",
    metadata,
    required("account_id", Id),
    required("queue_id", Id),
    required("ready_at", Instant),
    Column("arrival", Text),  # For a new trigger, the pool in which it needs a slot.
    Index(None, "ready_at"),
    Index(None, "queue_id"),
    **PASSING,
)

# Outlives the history that it sums. `day` is in the account's zone; chat has an empty routine_id.
spend = Table(
    "spend",
    metadata,
    key("account_id"),
    Column("day", Date, primary_key=True),
    key("routine_id"),
    key("agent_id"),
    key("model"),
    counter("input_tokens", BigInteger),
    counter("output_tokens", BigInteger),
    counter("cost_usd", Double),
    flag("has_unknown_cost"),
    **HOT,
)

# The same cost by month, since a budget is checked at every start and every step of a model.
monthly_spend = Table(
    "monthly_spend",
    metadata,
    key("account_id"),
    Column("month", Date, primary_key=True),  # Its first day.
    counter("cost_usd", Double),
    **HOT,
)
