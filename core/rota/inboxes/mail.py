"""A fetched email, in the shape that a trigger stores."""

import asyncio
from dataclasses import dataclass
from typing import Any

from rota.inboxes.inbox import Fetched, Inbox
from rota.inboxes.reader import Email, read
from rota.text import storable_json

# Below this an email is read in about the time that a thread takes to start.
INLINE_BYTES = 32 * 1024
# A reply names the first and the latest emails of its thread.
THREAD_LENGTH = 20


@dataclass(frozen=True)
class Mail:
    connection_id: str
    fetched: Fetched
    email: Email

    @property
    def key(self) -> str | None:
        return self.email.message_id

    @property
    def hops(self) -> int:
        return self.email.hops

    @property
    def input(self) -> bytes:
        too_large = {} if self.fetched.whole else {"too_large": True}
        return storable_json(self.email.input() | too_large)

    @property
    def origin(self) -> dict[str, Any]:
        """What it takes to fetch the email again, and to answer it."""
        email = self.email
        return {
            "connection_id": self.connection_id,
            "ref": self.fetched.ref,
            "message_id": email.message_id,
            "fingerprint": email.fingerprint,
            "from": email.sender,
            "to": email.delivered_to,
            "subject": email.subject,
            "thread": email.references[:1] + email.references[1:][-THREAD_LENGTH:],
        }


async def fetch(inbox: Inbox, connection_id: str, ref: str, max_bytes: int) -> Mail | None:
    fetched = await inbox.fetch(ref, max_bytes)
    if fetched is None:
        return None
    raw = fetched.raw
    email = read(raw) if len(raw) < INLINE_BYTES else await asyncio.to_thread(read, raw)
    return Mail(connection_id, fetched, email)


async def find(inbox: Inbox, origin: dict[str, Any], max_bytes: int) -> Mail | None:
    """An email that was fetched before, even if the inbox has been renumbered since."""
    connection_id = origin["connection_id"]
    if mail := await fetch(inbox, connection_id, origin["ref"], max_bytes):
        return mail
    for ref in await inbox.find(origin["message_id"]) if origin["message_id"] else []:
        mail = await fetch(inbox, connection_id, ref, max_bytes)
        if mail and mail.email.fingerprint == origin["fingerprint"]:
            return mail
    return None
