"""Where results land, and what the notifier is asked to tell."""

from sqlalchemy import Column, Index, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from rota.tables.columns import PASSING, Id, Instant, growing, key, metadata, required, stamp

conversations = Table(
    "conversations",
    metadata,
    key(),
    required("account_id", Id),
    required("kind"),
    Column("name", Text),
    Column("member_id", Id),  # Whose it is, unless it is a channel.
    Column("agent_id", Id),
    Column("routine_id", Id),
    Column("deleted_at", Instant),
    stamp(),
    Index(
        "conversations_direct_once",
        "member_id",
        "agent_id",
        unique=True,
        postgresql_where=text("kind = 'direct'"),
    ),
    Index(None, "account_id", "id"),
)

messages = Table(
    "messages",
    metadata,
    key(),
    required("conversation_id", Id),
    required("role"),
    Column("author_id", Id),  # A member or an agent.
    required("text"),
    Column("run_id", Id),
    Column("routine_id", Id),
    stamp(),
    Index(None, "conversation_id", "id"),
    **growing(),
)

notice_requests = Table(
    "notice_requests",
    metadata,
    key(),
    required("account_id", Id),
    required("cause"),
    Column("routine_id", Id),
    Column("run_id", Id),
    required("detail", JSONB),
    Column("traceparent", Text),
    stamp(),
    **PASSING,
)
