"""What agents' work leaves behind: approvals, grants, memory, knowledge, files and contexts."""

from sqlalchemy import (
    CheckConstraint,
    Column,
    Computed,
    Date,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON, JSONB, TSVECTOR

from rota.tables.columns import HOT, Id, Instant, counter, flag, key, metadata, required, stamp

_PENDING = text("status = 'pending'")

approvals = Table(
    "approvals",
    metadata,
    key(),
    required("account_id", Id),
    required("run_id", Id),
    Column("routine_id", Id),
    Column("conversation_id", Id),
    required("agent_id", Id),
    required("member_id", Id),  # Whom the run acts as.
    required("kind"),
    flag("waits"),  # Its run waits for the decision.
    Column("tool", Text),
    Column("effect", Text),
    required("arguments", JSON),  # Not JSONB, which would reorder the keys on the card.
    Column("asked_arguments", JSON(none_as_null=True)),  # Set if the approver edited them.
    required("detail", JSONB),  # What else making the call, or showing the card, takes.
    required("message"),
    required("flags", ARRAY(Text)),
    Column("merge_key", Id),
    counter("count", start=1),  # How many runs asked for it.
    required("status"),
    required("expires_at", Instant),
    Column("decided_by", Id),
    Column("decided_at", Instant),
    Column("note", Text),
    Column("answer", Text),
    Column("result", Text),
    stamp(),
    CheckConstraint(
        "status IN ('pending', 'approved', 'denied', 'expired', 'cancelled')", name="status_known"
    ),
    Index(None, "account_id", "id"),
    Index(None, "account_id", "status", "id"),
    Index(None, "routine_id", "id"),
    Index(None, "run_id"),
    Index(None, "conversation_id", "id", postgresql_where=text("kind = 'proposal'")),
    Index(None, "expires_at", postgresql_where=_PENDING),
    Index(None, "merge_key", postgresql_where=_PENDING),
)

# Every run that asked for an approval: the first, and those whose request merged into it.
run_approvals = Table(
    "run_approvals",
    metadata,
    key("run_id"),
    key("approval_id", ForeignKey("approvals.id", ondelete="CASCADE")),
    Index(None, "approval_id"),
)

grants = Table(
    "grants",
    metadata,
    key(),
    required("account_id", Id),
    required("routine_id", Id),
    required("tool"),
    Column("condition", Text),
    Column("per_day", Integer),
    Column("expires_at", Instant),
    required("basis", Id),  # A digest of the instruction and agent that it was given for.
    Column("lapsed_at", Instant),
    Column("used_on", Date),
    counter("used"),  # On that day.
    required("created_by", Id),
    stamp(),
    Index(None, "routine_id", "tool"),
    Index(None, "account_id", "id"),
)

memories = Table(
    "memories",
    metadata,
    key(),
    required("account_id", Id),
    required("agent_id", Id),
    required("member_id", Id),
    Column("kept_for", Id),  # The one routine or conversation that may read it.
    required("text"),
    Column("run_id", Id),
    stamp(),
    Index(None, "agent_id", "member_id", "id"),
)

documents = Table(
    "documents",
    metadata,
    key(),
    required("account_id", Id),
    required("agent_id", Id),
    required("name"),
    counter("characters"),
    stamp(),
    Index(None, "agent_id", "name", unique=True),
)

passages = Table(
    "passages",
    metadata,
    key("document_id", ForeignKey("documents.id", ondelete="CASCADE")),
    Column("position", Integer, primary_key=True, autoincrement=False),
    required("text"),
    Column("words", TSVECTOR, Computed("to_tsvector('english'::regconfig, text)", persisted=True)),
    Index(None, "words", postgresql_using="gin"),
)

files = Table(
    "files",
    metadata,
    key("run_id"),
    Column("name", Text, primary_key=True),
    required("content", LargeBinary),
    stamp(),
)

# The messages that a routine with `context: continue` carries from one run to the next.
contexts = Table(
    "contexts",
    metadata,
    key("routine_id"),
    required("run_id", Id),  # The run that left them.
    required("messages", LargeBinary),
    flag("has_outside_content"),
)

# What an endpoint agent posted to its callback, until the runner has read it.
callbacks = Table("callbacks", metadata, key("run_id"), required("answer", JSONB), stamp())

emails_sent = Table(
    "emails_sent", metadata, key("account_id"), required("day", Date), counter("count"), **HOT
)

# One row for each old run that a backtest replays.
backtests = Table(
    "backtests",
    metadata,
    key(),
    key("old_run_id"),
    required("new_run_id", Id),
    required("account_id", Id),
    required("routine_id", Id),
    stamp(),
    Index(None, "routine_id", "id"),
)
