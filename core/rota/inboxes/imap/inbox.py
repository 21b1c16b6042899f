"""What Rota asks of an inbox, as IMAP commands."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from itertools import batched
from typing import Any
from urllib.parse import urlsplit

from rota import smtp
from rota.connections import ImapConnection
from rota.egress import Egress
from rota.inboxes.imap.idle import Idle
from rota.inboxes.imap.session import Session
from rota.inboxes.imap.text import text_only
from rota.inboxes.imap.wire import Client
from rota.inboxes.inbox import Changes, Fetched, InboxError
from rota.inboxes.oauth import Grant
from rota.tools import NotSent

UIDS_PER_COMMAND = 500


class ImapInbox:
    """A ref and a cursor are both `ERA:UID`."""

    def __init__(self, mailbox: ImapConnection, egress: Egress, grant: Grant | None) -> None:
        self._mailbox, self._egress, self._grant = mailbox, egress, grant
        self._session = Session(mailbox, egress, grant)
        self._idle = Idle(self._session)

    async def changes(self, cursor: str | None, since: datetime) -> Changes:
        def changes(client: Client) -> Changes:
            state = self._session.examine(client)
            last = self._uid(cursor or "")
            # Old servers send no UIDNEXT. `*` is the highest UID.
            newest = state.get(b"UIDNEXT", 0) - 1
            if newest < 0:
                newest = max(client.search(["UID", "*"]) if state[b"EXISTS"] else [], default=0)
            if last is None:
                uids = list(_arrived_since(client, since))
            else:
                # `n:*` always includes the last email, even one below n.
                found = client.search(["UID", f"{last + 1}:*"]) if newest > last else []
                uids = sorted(uid for uid in found if uid > last)
            [after] = self._refs([max(newest, last or 0, *uids)])
            return Changes(self._refs(uids), after, by_date=last is None)

        found = await self._session.exchange(changes)
        if found.refs:
            self._idle.note_mail()
        return found

    async def latest(self, count: int) -> list[str]:
        def latest(client: Client) -> list[str]:
            total = self._session.examine(client)[b"EXISTS"]
            uids = client.search([f"{max(1, total - count + 1)}:*"]) if total else []
            return self._refs(sorted(uids, reverse=True))

        return await self._session.exchange(latest)

    async def find(self, message_id: str) -> list[str]:
        if not (message_id.isascii() and message_id.isprintable()):
            return []
        return await self._session.exchange(
            lambda client: self._refs(client.search(["HEADER", "Message-ID", f"<{message_id}>"]))
        )

    async def fetch(self, ref: str, max_bytes: int) -> Fetched | None:
        def fetch(client: Client) -> Fetched | None:
            uid = self._uid(ref)
            facts = uid and client.fetch([uid], ["INTERNALDATE", "RFC822.SIZE"]).get(uid)
            if not uid or not facts:
                return None
            if whole := facts[b"RFC822.SIZE"] <= max_bytes:
                client.expect(2 * max_bytes)  # Exchange only estimates the size.
                raw = client.fetch([uid], ["BODY.PEEK[]"]).get(uid, {}).get(b"BODY[]")
            else:
                raw = text_only(client, uid)
            return None if raw is None else Fetched(ref, _arrival(facts), raw, whole)

        return await self._session.exchange(fetch)

    async def wait(self, woken: asyncio.Event) -> None:
        await self._idle.wait(woken)

    async def address(self) -> str:
        return self._mailbox.username if "@" in self._mailbox.username else ""

    async def reply(self, ref: str, message: EmailMessage) -> None:
        async with await self._outgoing() as server:
            await server.send(message)

    async def check_replies(self) -> None:
        """Sign in to the SMTP server, if there is one, and send nothing."""
        if self._mailbox.smtp_url:
            try:
                async with await self._outgoing():
                    pass
            except (NotSent, InboxError) as error:
                raise InboxError(f"Rota can read this inbox, but not reply. {error}") from None

    async def _outgoing(self) -> AbstractAsyncContextManager[smtp.Session]:
        box = self._mailbox
        if not box.smtp_url:
            raise InboxError(f"Give {box.name} an smtp_url for replies to go through.")
        uses_token = self._grant and not urlsplit(box.smtp_url).password
        oauth = (box.username, await self._session.secret()) if uses_token else None
        return smtp.connect(
            box.smtp_url, egress=self._egress, verify_tls=box.verify_tls, oauth=oauth, name=box.name
        )

    async def close(self) -> None:
        self._session.hang_up()
        if self._grant:
            await self._grant.http.aclose()

    def _refs(self, uids: list[int]) -> list[str]:
        return [f"{self._session.era}:{uid}" for uid in uids]

    def _uid(self, ref: str) -> int | None:
        era, _, uid = ref.partition(":")
        return int(uid) if era == self._session.era else None


def _arrival(facts: dict[bytes, Any]) -> datetime:
    arrived_at: datetime = facts.get(b"INTERNALDATE") or datetime.now(UTC)
    return arrived_at.astimezone(UTC)


def _arrived_since(client: Client, since: datetime) -> Iterator[int]:
    # SINCE compares dates alone, in the server's zone.
    uids = sorted(client.search(["SINCE", (since - timedelta(days=1)).date()]))
    for some in batched(uids, UIDS_PER_COMMAND, strict=False):
        client.expect()
        found = client.fetch(some, ["INTERNALDATE"])
        yield from (uid for uid in found if _arrival(found[uid]) >= since.replace(microsecond=0))
