"""Signing in to the console. Both tables hold only the hash of what a browser presents."""

from sqlalchemy import Column, Index, Table, Text

from rota.tables.columns import Id, Instant, key, metadata, required

sign_in_links = Table(
    "sign_in_links",
    metadata,
    key("hash"),
    required("member_id", Id),
    required("expires_at", Instant),
    Column("mailed_to", Text),  # Null for a link that the operator printed.
    Column("next_path", Text),
    Index(None, "mailed_to"),
    Index(None, "expires_at"),
)

sessions = Table(
    "sessions",
    metadata,
    key("hash"),
    required("member_id", Id),
    required("expires_at", Instant),
    # The address that its holder showed to be theirs. It opens that address's other accounts.
    Column("proven_email", Text),
    Index(None, "expires_at"),
)
