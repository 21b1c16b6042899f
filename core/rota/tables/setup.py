"""Accounts, and what their members set up."""

from sqlalchemy import CheckConstraint, Column, ForeignKey, Index, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.schema import SchemaItem

from rota.tables.columns import Id, Instant, counter, flag, key, metadata, required, sealed, stamp

accounts = Table(
    "accounts",
    metadata,
    key(),
    required("name"),
    required("timezone"),
    # The operator's overrides, as JSON. It is text so that it can key a cache.
    Column("limits", Text, nullable=False, server_default="{}"),
    counter("version", start=1),
    stamp("last_used_at"),
    Column("idle_paused_at", Instant),
    stamp(),
)

members = Table(
    "members",
    metadata,
    key(),
    required("account_id", Id, ForeignKey("accounts.id")),
    required("email"),
    required("name"),
    required("role"),
    Column("timezone", Text),
    flag("is_service"),
    Column("removed_at", Instant),
    stamp(),
    CheckConstraint("role IN ('admin', 'member', 'viewer')", name="role_known"),
    Index(
        "members_email_once",
        "email",
        "account_id",
        unique=True,
        postgresql_where=text("removed_at IS NULL"),
    ),
    Index(None, "account_id", "id"),
)

tokens = Table(
    "tokens",
    metadata,
    key(),
    required("account_id", Id),
    required("member_id", Id, ForeignKey("members.id")),
    required("name"),
    Column("hash", Id, nullable=False, unique=True),
    Column("expires_at", Instant),
    Column("last_used_at", Instant),
    stamp(),
    Index(None, "member_id", "id"),
)

# Every configuration that a routine, agent or skill has had. A run names the ones it began with.
revisions = Table(
    "revisions",
    metadata,
    key(),
    required("owner_id", Id),
    required("config", JSONB),
    Index(None, "owner_id"),
)


def named(name: str, *columns: SchemaItem) -> Table:
    """A table of things with a name and a key that are unique in the account until deleted."""
    table = Table(
        name,
        metadata,
        key(),
        required("account_id", Id, ForeignKey("accounts.id")),
        required("name"),
        required("folded_name"),
        Column("key", Text),
        counter("version", start=1),
        Column("created_by", Id),
        *columns,
        stamp(),
        stamp("updated_at"),
        Column("deleted_at", Instant),
        Index(None, "account_id", "id"),
    )
    for column, word in ((table.c.folded_name, "name"), (table.c.key, "key")):
        live = text("deleted_at IS NULL")
        Index(f"{name}_{word}_once", table.c.account_id, column, unique=True, postgresql_where=live)
    return table


agents = named(
    "agents",
    required("config", JSONB),
    required("revision_id", Id),
    sealed("endpoint_secret"),
)
skills = named("skills", required("config", JSONB), required("revision_id", Id))
connections = named("connections", required("kind"), flag("shared"), sealed("config", False))
