"""Routines. What traffic changes is kept apart from what people edit."""

from sqlalchemy import BigInteger, CheckConstraint, Column, Index, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from rota.tables.columns import (
    HOT,
    Id,
    Instant,
    counter,
    flag,
    key,
    metadata,
    required,
    sealed,
    stamp,
)
from rota.tables.setup import named

routines = named(
    "routines",
    required("kind"),
    required("config", JSONB),
    required("revision_id", Id),
    sealed("draft"),
    required("agent_id", Id),
    Column("skill_id", Id),
    Column("channel_id", Id),
    Column("inbox_id", Id),
    required("conversation_id", Id),
    required("state"),
    Column("paused_reason", Text),
    # What was waiting to start at this moment is skipped, even if a resume follows at once.
    Column("skips_until", Instant),
    counter("failures"),  # In a row, since the last success or resume.
    flag("is_failing"),
    Column("webhook_hash", Id, unique=True),
    sealed("webhook_token"),
    sealed("verify"),
    CheckConstraint("state IN ('draft', 'active', 'paused', 'ended')", name="state_known"),
    CheckConstraint("(state = 'paused') = (paused_reason IS NOT NULL)", name="pause_has_reason"),
    Index(None, "inbox_id", postgresql_where=text("inbox_id IS NOT NULL")),
    Index(None, "agent_id"),
)

# Each state and revision that a routine has been in, and from when.
routine_changes = Table(
    "routine_changes",
    metadata,
    key(),
    required("routine_id", Id),
    required("state"),
    Column("paused_reason", Text),
    required("revision_id", Id),
    stamp("changed_at"),
    Index(None, "routine_id", "changed_at"),
)

# Locked by whoever records a trigger. Accepted triggers are numbered 1, 2, 3... under that lock.
intakes = Table(
    "intakes",
    metadata,
    key("routine_id"),
    counter("accepted", BigInteger),
    Column("last_accepted_at", Instant),
    counter("minute", BigInteger),
    counter("calls"),
    counter("filtered"),
    **HOT,
)

# Written only by admission, under the account's slot, so that it never waits for the ingress.
queues = Table(
    "queues",
    metadata,
    key("routine_id"),
    counter("taken", BigInteger),  # Triggers up to this number have a run.
    counter("held"),  # So many of those are in a run that has not started.
    counter("hour", BigInteger),
    counter("runs_this_hour"),
    counter("runs_last_hour"),
    **HOT,
)
