"""From a stored connection to its inbox."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy import select

from rota import connections, tables
from rota.connections import ImapConnection, OAuthInboxConnection
from rota.db import Database, Row
from rota.egress import Egress
from rota.inboxes import providers
from rota.inboxes.imap import ImapInbox
from rota.inboxes.inbox import Inbox, InboxError
from rota.inboxes.oauth import Grant
from rota.secrets import WrongKey

InboxConnection = ImapConnection | OAuthInboxConnection


async def stored(db: Database, connection_id: str) -> Row:
    """The connection, with its account's `limits`."""
    table = tables.connections
    query = select(table, tables.accounts.c.limits).join(tables.accounts)
    row = await db.row(query.where(table.c.id == connection_id, table.c.deleted_at.is_(None)))
    if row is None:
        raise InboxError("The inbox's connection was deleted.", lasting=True)
    return row


def config_of(db: Database, connection: Row) -> InboxConnection:
    try:
        config = connections.opened(db.secrets, connection)
    except WrongKey as error:
        raise InboxError(str(error), lasting=True) from None
    assert isinstance(config, InboxConnection)
    return config


def inbox_of(db: Database, egress: Egress, connection: Row) -> Inbox:
    """It connects when first used. The caller closes it."""
    config = config_of(db, connection)

    async def rotated(old: str, new: str) -> None:
        async with db.begin() as tx:
            await connections.rotate_refresh_token(tx, connection.id, old, new)

    def grant(kind: str) -> Grant:
        return providers.grant(db.settings, egress, kind, config.refresh_token or "", rotated)

    if isinstance(config, OAuthInboxConnection):
        return providers.rest_inbox(db.settings, config.kind, grant(config.kind))
    return ImapInbox(
        config, egress, grant(config.oauth_provider) if config.oauth_provider else None
    )


@asynccontextmanager
async def opened(db: Database, egress: Egress, connection: Row) -> AsyncIterator[Inbox]:
    inbox = inbox_of(db, egress, connection)
    try:
        yield inbox
    finally:
        await inbox.close()
