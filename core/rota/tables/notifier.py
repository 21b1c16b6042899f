"""Notices, the delivery queue, and what the notifier remembers so that it says a thing once."""

from sqlalchemy import CheckConstraint, Column, Index, Table, Text, text
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from rota.tables.columns import (
    HOT,
    PASSING,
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

# One row for each member who is told. Only that member sees it.
notices = Table(
    "notices",
    metadata,
    key(),
    required("account_id", Id),
    required("member_id", Id),
    required("cause"),
    required("title"),
    required("text"),  # Plain text.
    required("path"),  # The console page that it is about.
    flag("is_urgent"),  # A failure, budget or approval: it raises a browser notification.
    Column("routine_id", Id),
    Column("run_id", Id),
    Column("read_at", Instant),
    stamp(),
    Index(None, "member_id", "id"),
    Index(None, "account_id", "id"),
    Index(None, "routine_id"),
)

deliveries = Table(
    "deliveries",
    metadata,
    key(),
    required("account_id", Id),
    Column("routine_id", Id),
    Column("run_id", Id),
    required("kind"),  # mail, slack or webhook.
    required("destination_id", Id),
    required("to"),  # An address, or a connection's name.
    Column("member_id", Id),
    required("content", JSONB),  # Without the run's result, which is read when it is sent.
    sealed("secret_link"),
    required("status"),
    required("message"),
    counter("tries"),
    stamp("next_try_at"),
    Column("finished_at", Instant),
    Column("traceparent", Text),
    stamp(),
    CheckConstraint("status IN ('pending', 'delivered', 'failed')", name="status_known"),
    Index(None, "destination_id", "next_try_at", "id", postgresql_where=text("status = 'pending'")),
    Index(None, "run_id"),
    Index(None, "routine_id"),
    Index(None, "account_id", "id"),
)

# One row for each connection, or lane to the mail server, with deliveries pending.
destinations = Table(
    "destinations",
    metadata,
    key(),
    stamp("due_at"),  # While it is held, when the lease ends.
    Column("holder", Id),
    counter("failures"),  # In a row.
    Column("problem", Text),
    Index(None, "due_at"),
    **PASSING,
)

# The approvals that a member has yet to be mailed about.
digests = Table(
    "digests",
    metadata,
    key("member_id"),
    required("approval_ids", ARRAY(Text)),
    Column("due_at", Instant),
    Column("sent_at", Instant),
    counter("gap_seconds"),
    Index(None, "due_at", postgresql_where=text("due_at IS NOT NULL")),
)

# The latest moment that has been reported, for each routine or connection and cause.
reported = Table(
    "reported",
    metadata,
    key("subject_id"),
    key("cause"),
    required("moment", Instant),
    Column("last_id", Id),
    **HOT,
)

# "Check this routine's expectations then." Anyone inserts; the notifier deletes what it has seen.
expectation_checks = Table(
    "expectation_checks",
    metadata,
    required("routine_id", Id),
    stamp("check_at"),
    Index(None, "check_at"),
    Index(None, "routine_id"),
    **PASSING,
)
