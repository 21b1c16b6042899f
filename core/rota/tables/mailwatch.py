"""Who watches each inbox, how far it has been read, and the attachments that it held."""

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from rota.tables.columns import HOT, Id, Instant, counter, flag, key, metadata, required, stamp

# One row for each inbox that a routine watches.
watches = Table(
    "watches",
    metadata,
    key("connection_id"),
    counter("attempt"),
    stamp("lease_until"),
    required("since", Instant),  # No routine wants mail from before this.
    Column("cursor", Text),
    Column("cursor_version", Integer),  # Of the connection, which an edit may point elsewhere.
    Column("read_until", Instant),  # Everything that arrived before this has been fetched.
    Column("checked_at", Instant),
    Column("problem", Text),
    Column("failing_since", Instant),
    flag("alerted"),
    **HOT,
)

# Emails that the cursor has passed and that are still to be fetched.
unread = Table(
    "unread",
    metadata,
    Column("position", BigInteger, Identity(), primary_key=True),
    required("connection_id", Id, ForeignKey("watches.connection_id", ondelete="CASCADE")),
    required("ref"),
    flag("by_date"),  # Found by catching up, so it may have been seen before.
    # Set when the email was read, and now waits only for room in this routine's queue.
    Column("routine_id", Id),
    Column("message_id", Text),
    Column("fingerprint", Id),
    counter("failures"),
    stamp("retry_at"),
    Index(None, "connection_id", "routine_id", "position"),
)

# An accepted email that has attachments, whole, since its owner may file it before the run.
emails = Table(
    "emails",
    metadata,
    key("trigger_id", ForeignKey("triggers.id", ondelete="CASCADE")),
    required("connection_id", Id),
    required("fingerprint", Id),
    required("raw", LargeBinary),
    Index(None, "fingerprint"),
)
