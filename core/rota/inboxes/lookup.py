"""Looking into an inbox because a person or a run asks. Each call may raise InboxError."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import select

from rota.db import Database, Row
from rota.egress import Egress
from rota.inboxes import mail, opening, reader, screening
from rota.inboxes.imap import ImapInbox
from rota.inboxes.inbox import Inbox, InboxError
from rota.inboxes.mail import Mail
from rota.routines import EmailStart
from rota.tables.mailwatch import emails

# How far back Run now looks for an email that matches.
LATEST = 200
PATIENCE_SECONDS = 45
# Filters need only the headers and the text.
_GLANCE_BYTES = 256 * 1024


async def check(db: Database, egress: Egress, connection: Row) -> str:
    async with _visiting(db, egress, connection) as inbox:
        has_mail = await inbox.latest(1)
        if isinstance(inbox, ImapInbox):
            await inbox.check_replies()
    return f"Rota can read this inbox.{'' if has_mail else ' It is empty.'}"


async def latest_matching(db: Database, egress: Egress, start: EmailStart) -> Mail | None:
    connection = await opening.stored(db, start.connection_id)
    limit = db.limits.of(connection.limits).mail_bytes
    async with _visiting(db, egress, connection) as inbox:
        for ref in await inbox.latest(LATEST):
            found = await mail.fetch(inbox, connection.id, ref, min(limit, _GLANCE_BYTES))
            if found and not screening.objection(found.email, start):
                is_whole = found.fetched.whole
                return found if is_whole else await mail.fetch(inbox, connection.id, ref, limit)
    return None


async def fetch_again(db: Database, egress: Egress, origin: dict[str, Any]) -> Mail | None:
    """None if the email has left the inbox."""
    connection = await opening.stored(db, origin["connection_id"])
    async with _visiting(db, egress, connection) as inbox:
        return await mail.find(inbox, origin, db.limits.of(connection.limits).mail_bytes)


async def attachment(
    db: Database, egress: Egress, origin: dict[str, Any], name: str
) -> tuple[bytes, str | None]:
    """An attachment's bytes and charset. A forwarded email comes as its text."""
    same = {"connection_id": origin["connection_id"], "fingerprint": origin["fingerprint"]}
    if kept := await db.row(select(emails.c.raw).filter_by(**same).limit(1)):
        raw = kept.raw
    elif not (found := await fetch_again(db, egress, origin)):
        raise InboxError("The email is no longer in its inbox.")
    elif not found.fetched.whole:
        raise InboxError("The email is over the account's mail_bytes, so only its text is read.")
    else:
        raw = found.fetched.raw
    return await asyncio.to_thread(_attached, raw, name)


def _attached(raw: bytes, name: str) -> tuple[bytes, str | None]:
    parts = reader.attachments(raw)
    if name not in parts:
        raise InboxError(f"The email's attachments are: {', '.join(parts) or 'none'}.")
    part = parts[name]
    if part.content_type == "message/rfc822":
        inner = reader.read(part.content())
        return f"From: {inner.sender}\nSubject: {inner.subject}\n\n{inner.text}".encode(), "utf-8"
    if part.content_type.startswith("text/") and part.charset:
        return part.text().encode(), "utf-8"
    return part.content(), None


@asynccontextmanager
async def _visiting(db: Database, egress: Egress, connection: Row) -> AsyncIterator[Inbox]:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS), opening.opened(db, egress, connection) as it:
            yield it
    except TimeoutError:
        raise InboxError(f"The inbox took more than {PATIENCE_SECONDS} seconds.") from None
