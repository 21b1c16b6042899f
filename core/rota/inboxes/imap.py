"""An inbox read over IMAP."""

import asyncio
import hashlib
import imaplib
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from typing import Any, TypeVar
from urllib.parse import urlsplit

from rota import smtp
from rota.connections import ImapConnection
from rota.egress import AddressNotAllowed, Egress
from rota.inboxes.imap_text import text_only
from rota.inboxes.imap_wire import Client, tls_context
from rota.inboxes.inbox import Changes, Fetched, InboxError
from rota.inboxes.oauth import Grant
from rota.tools import NotSent

T = TypeVar("T")

SILENCE_SECONDS = 30
EXCHANGE_SECONDS = 600
# Servers allow 29 minutes, but routers forget a quiet connection much sooner.
IDLE_SECONDS = 300
# A server that refuses IDLE, or ends each at once with no new mail, must not make the watch spin.
INSTANT_SECONDS, FALSE_ALARMS, QUIET_SECONDS = 0.25, 4, 10
UIDS_PER_COMMAND = 500
# RFC 5530's codes for a refusal that is not about the password.
_BUSY = re.compile(r"\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)\]|too many", re.IGNORECASE)


class ImapInbox:
    """A ref and a cursor are both `ERA:UID`. The era ends when UIDs stop meaning what they did."""

    def __init__(self, mailbox: ImapConnection, egress: Egress, grant: Grant | None) -> None:
        self._mailbox, self._egress, self._grant = mailbox, egress, grant
        self._client: Client | None = None
        self._era, self._can_idle, self._false_alarms = "", False, 0

    async def changes(self, cursor: str | None, since: datetime) -> Changes:
        def changes(client: Client) -> Changes:
            state = self._examine(client)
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

        found = await self._exchange(changes)
        if found.refs:
            self._false_alarms = 0
        return found

    async def latest(self, count: int) -> list[str]:
        def latest(client: Client) -> list[str]:
            total = self._examine(client)[b"EXISTS"]
            uids = client.search([f"{max(1, total - count + 1)}:*"]) if total else []
            return self._refs(sorted(uids, reverse=True))

        return await self._exchange(latest)

    async def find(self, message_id: str) -> list[str]:
        if not (message_id.isascii() and message_id.isprintable()):
            return []
        return await self._exchange(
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

        return await self._exchange(fetch)

    async def wait(self, woken: asyncio.Event) -> None:
        if not (self._client and self._can_idle):
            await woken.wait()
        elif self._false_alarms >= FALSE_ALARMS:
            self._false_alarms = 0
            await _until_woken(woken, QUIET_SECONDS)
        else:
            began = time.monotonic()
            # A dropped IDLE is routine. The next check connects again, and reports if it cannot.
            with suppress(InboxError):
                await self._idle(self._client, woken)
            is_instant = time.monotonic() - began < INSTANT_SECONDS
            self._false_alarms = self._false_alarms + 1 if is_instant else 0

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
        oauth = (box.username, await self._secret()) if uses_token else None
        return smtp.connect(
            box.smtp_url, egress=self._egress, verify_tls=box.verify_tls, oauth=oauth, name=box.name
        )

    async def close(self) -> None:
        self._hang_up()
        if self._grant:
            await self._grant.http.aclose()

    async def _idle(self, client: Client, woken: asyncio.Event) -> None:
        def readable() -> None:
            if client.has_news(if_silent=True):
                woken.set()

        if not await self._exchange(Client.begin_idle):
            loop, descriptor = asyncio.get_running_loop(), client.socket().fileno()
            loop.add_reader(descriptor, readable)
            try:
                await _until_woken(woken, IDLE_SECONDS)
            finally:
                loop.remove_reader(descriptor)
        await self._exchange(Client.end_idle)

    async def _secret(self) -> str:
        return await self._grant.access_token() if self._grant else self._mailbox.password or ""

    def _hang_up(self) -> None:
        client, self._client = self._client, None
        if client:
            client.hang_up()

    async def _exchange(self, step: Callable[[Client], T]) -> T:
        try:
            async with asyncio.timeout(EXCHANGE_SECONDS):
                client = self._client or await self._connect()
                client.expect()
                return await _in_thread(lambda: step(client))
        except BaseException as error:
            self._hang_up()
            if isinstance(error, InboxError) or not isinstance(error, Exception):
                raise
            raise self._explained(error) from None

    async def _connect(self) -> Client:
        mailbox, grant, secret = self._mailbox, self._grant, await self._secret()
        client = self._client = await _in_thread(self._open)
        sign_in = client.sign_in_with_token if grant else client.sign_in
        refused = (
            f"{mailbox.host} refused the {'access token' if grant else 'user name or password'}"
        )
        try:
            await _in_thread(lambda: sign_in(mailbox.username, secret))
            refused = f"{mailbox.host} cannot open the folder {mailbox.folder}"
            await _in_thread(lambda: self._examine(client))
        except imaplib.IMAP4.error as error:
            if isinstance(error.__context__ or error, imaplib.IMAP4.abort):
                raise
            if grant:
                grant.forget_access_token()
            said = _said(error).replace(secret, "…") if secret else _said(error)
            raise InboxError(f"{refused}: {said[:200]}", lasting=not _BUSY.search(said)) from None
        self._can_idle = await _in_thread(lambda: bool(client.has_capability("IDLE")))
        return client

    def _open(self) -> Client:
        mailbox, context = self._mailbox, tls_context(self._mailbox.verify_tls)
        socket = self._egress.connect_sync(mailbox.host, mailbox.port, SILENCE_SECONDS)
        try:
            if mailbox.security == "tls":
                socket = context.wrap_socket(socket, server_hostname=mailbox.host)
            client = Client(socket, mailbox.host, SILENCE_SECONDS)
            if mailbox.security == "starttls":
                if not client.has_capability("STARTTLS"):
                    raise InboxError(f"{mailbox.host} does not offer STARTTLS.", lasting=True)
                client.starttls(context)
        except BaseException:
            socket.close()
            raise
        return client

    def _examine(self, client: Client) -> dict[bytes, Any]:
        box = self._mailbox
        state = client.examine(box.folder)
        era = repr((box.host, box.username, box.folder, state.get(b"UIDVALIDITY")))
        self._era = hashlib.sha256(era.encode()).hexdigest()[:16]
        return state

    def _refs(self, uids: list[int]) -> list[str]:
        return [f"{self._era}:{uid}" for uid in uids]

    def _uid(self, ref: str) -> int | None:
        era, _, uid = ref.partition(":")
        return int(uid) if era == self._era else None

    def _explained(self, error: Exception) -> InboxError:
        server = f"{self._mailbox.host}:{self._mailbox.port}"
        match error:
            case AddressNotAllowed():
                return InboxError(str(error), lasting=True)
            case ssl.SSLCertVerificationError():
                cause = error.verify_message
                return InboxError(
                    f"The certificate of {server} is not trusted: {cause}.", lasting=True
                )
            case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE"):
                return InboxError(
                    f"{server} does not speak TLS. Check the port and security.", lasting=True
                )
            case TimeoutError():
                return InboxError(f"{server} did not answer in time. Check the port and security.")
            case OSError():
                return InboxError(f"{server} cannot be reached: {error.strerror or 'no answer'}.")
            case imaplib.IMAP4.abort():
                return InboxError(f"{server} broke off, or is not an IMAP server.")
        return InboxError(f"{server} refused a command, or gave an answer that Rota cannot read.")


def _said(error: Exception) -> str:
    text = re.sub(r"""^b['"]|['"]$""", "", str(error))
    return "".join(filter(str.isprintable, text))


def _arrival(facts: dict[bytes, Any]) -> datetime:
    arrived_at: datetime = facts.get(b"INTERNALDATE") or datetime.now(UTC)
    return arrived_at.astimezone(UTC)


def _arrived_since(client: Client, since: datetime) -> Iterator[int]:
    # SINCE compares dates alone, in the server's zone.
    uids = sorted(client.search(["SINCE", (since - timedelta(days=1)).date()]))
    for start in range(0, len(uids), UIDS_PER_COMMAND):
        client.expect()
        found = client.fetch(uids[start : start + UIDS_PER_COMMAND], ["INTERNALDATE"])
        yield from (uid for uid in found if _arrival(found[uid]) >= since.replace(microsecond=0))


async def _in_thread(step: Callable[[], T]) -> T:
    """A thread of its own, since a few servers that hang would fill any pool."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(step())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def _until_woken(woken: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await woken.wait()
