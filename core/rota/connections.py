"""Connections: credentials for a model provider, a tool server, an inbox or a destination."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, TypeAdapter
from sqlalchemy import select, update

from rota import tables
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.names import Config, Name, Pasted, insert_named, update_named
from rota.secrets import Secrets

Effect = Literal["read", "write", "spend"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Connection(Config):
    secret_fields: ClassVar[frozenset[str]]

    name: Name
    blocked_models: Annotated[
        list[Annotated[Pasted, Field(max_length=200)]], Field(max_length=100)
    ] = []
    """Models that may not see this connection's data. `*` matches anything."""

    def blocks(self, model: str) -> bool:
        """A pattern can name the model with or without its provider or connection."""
        names = filter(None, (model.lower(), model.lower().partition(":")[2]))
        return any(fnmatchcase(n, each.lower()) for n in names for each in self.blocked_models)

    def public(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(self.secret_fields))

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return list(self.public().items())


class Price(Config):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars


class ModelConnection(_Connection):
    secret_fields = frozenset({"api_key"})

    kind: Literal["model"]
    protocol: Literal["openai", "anthropic", "google"] = "openai"
    base_url: Pasted | None = None
    api_key: Pasted = ""
    prices: dict[str, Price] = {}


class McpConnection(_Connection):
    secret_fields = frozenset({"headers"})

    kind: Literal["mcp"]
    url: Pasted
    headers: dict[str, Pasted] = {}
    effects: dict[str, Effect] = {}


class HttpConnection(_Connection):
    secret_fields = frozenset({"headers"})

    kind: Literal["http"]
    base_url: Pasted
    headers: dict[str, Pasted] = {}
    description: Annotated[str, Field(max_length=10_000)] = ""
    effects: dict[str, Effect] = {}


class ImapConnection(_Connection):
    secret_fields = frozenset({"password", "refresh_token", "smtp_url"})

    kind: Literal["imap"]
    host: Pasted
    port: Annotated[int, Field(ge=1, le=65535)] = 993
    security: Literal["tls", "starttls", "none"] = "tls"
    verify_tls: bool = True
    username: Pasted
    password: str | None = None
    oauth_provider: Literal["google", "microsoft"] | None = None
    refresh_token: Pasted | None = None
    folder: str = "INBOX"
    smtp_url: Pasted | None = None
    address: Pasted | None = None


class OAuthInboxConnection(_Connection):
    secret_fields = frozenset({"refresh_token"})

    kind: Literal["gmail", "outlook"]
    refresh_token: Pasted
    address: Pasted | None = None


class SlackConnection(_Connection):
    secret_fields = frozenset({"url"})

    kind: Literal["slack"]
    url: Pasted


class WebhookConnection(_Connection):
    secret_fields = frozenset({"secret"})

    kind: Literal["webhook"]
    url: Pasted
    secret: Pasted


Connection = Annotated[
    ModelConnection
    | McpConnection
    | HttpConnection
    | ImapConnection
    | OAuthInboxConnection
    | SlackConnection
    | WebhookConnection,
    Field(discriminator="kind"),
]
CONNECTION: TypeAdapter[Connection] = TypeAdapter(Connection)

INBOX_KINDS = ("imap", "gmail", "outlook")
TOOL_KINDS = ("mcp", "http")
DESTINATION_KINDS = ("slack", "webhook")


def opened(secrets: Secrets, row: Row) -> Connection:
    """A stored connection with its secrets."""
    return CONNECTION.validate_json(secrets.open(row.config))


async def create(
    tx: Transaction,
    account_id: str,
    config: Connection,
    *,
    by: str,
    shared: bool,
    key: str | None = None,
) -> Row:
    columns = {"id": new_id("con"), "account_id": account_id, "created_by": by, "key": key}
    columns |= {"kind": config.kind, "config": tx.secrets.seal(config.model_dump_json())}
    return await insert_named(tx, tables.connections, config.name, shared=shared, **columns)


async def save(tx: Transaction, connection: Row, config: Connection, **columns: Any) -> Row:
    sealed = tx.secrets.seal(config.model_dump_json())
    return await update_named(
        tx, tables.connections, connection.id, config.name, config=sealed, **columns
    )


async def rotate_refresh_token(tx: Transaction, connection_id: str, old: str, new: str) -> None:
    """Store a provider's new token, unless a person has reconnected meanwhile. Not an edit."""
    this = tables.connections.c.id == connection_id
    row = await tx.row(select(tables.connections).where(this).with_for_update())
    config = opened(tx.secrets, row) if row else None
    if config and getattr(config, "refresh_token", None) == old:
        sealed = tx.secrets.seal(config.model_copy(update={"refresh_token": new}).model_dump_json())
        await tx.execute(update(tables.connections).where(this).values(config=sealed))
