"""A signed-in connection to one folder, opened when it is needed and again after any fault."""

import asyncio
import hashlib
import imaplib
import re
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from rota.connections import ImapConnection
from rota.egress import AddressNotAllowed, Egress
from rota.egress.tls import tls_context
from rota.inboxes.imap.wire import Client
from rota.inboxes.inbox import InboxError
from rota.inboxes.oauth import Grant

SILENCE_SECONDS = 30
EXCHANGE_SECONDS = 600
# RFC 5530's codes for a refusal that is not about the password.
_BUSY = re.compile(r"\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)\]|too many", re.IGNORECASE)


class Session:
    def __init__(self, mailbox: ImapConnection, egress: Egress, grant: Grant | None) -> None:
        self._mailbox, self._egress, self._grant = mailbox, egress, grant
        self.client: Client | None = None
        self.can_idle = False
        self.era = ""
        """Changes when UIDs stop meaning what they did."""

    async def exchange[T](self, step: Callable[[Client], T]) -> T:
        try:
            async with asyncio.timeout(EXCHANGE_SECONDS):
                client = self.client or await self._connect()
                client.expect()
                return await _in_thread(lambda: step(client))
        except BaseException as error:
            self.hang_up()
            if isinstance(error, InboxError) or not isinstance(error, Exception):
                raise
            raise _explained(error, self._mailbox) from None

    def examine(self, client: Client) -> dict[bytes, Any]:
        box = self._mailbox
        state = client.examine(box.folder)
        era = repr((box.host, box.username, box.folder, state.get(b"UIDVALIDITY")))
        self.era = hashlib.sha256(era.encode()).hexdigest()[:16]
        return state

    async def secret(self) -> str:
        return await self._grant.access_token() if self._grant else self._mailbox.password or ""

    def hang_up(self) -> None:
        client, self.client = self.client, None
        if client:
            client.hang_up()

    async def _connect(self) -> Client:
        mailbox, grant, secret = self._mailbox, self._grant, await self.secret()
        client = self.client = await _in_thread(self._open)
        sign_in = client.sign_in_with_token if grant else client.sign_in
        refused = (
            f"{mailbox.host} refused the {'access token' if grant else 'user name or password'}"
        )
        try:
            await _in_thread(lambda: sign_in(mailbox.username, secret))
            refused = f"{mailbox.host} cannot open the folder {mailbox.folder}"
            await _in_thread(lambda: self.examine(client))
        except imaplib.IMAP4.error as error:
            if isinstance(error.__context__ or error, imaplib.IMAP4.abort):
                raise
            if grant:
                grant.forget_access_token()
            said = _said(error).replace(secret, "…") if secret else _said(error)
            raise InboxError(f"{refused}: {said[:200]}", lasting=not _BUSY.search(said)) from None
        self.can_idle = await _in_thread(lambda: bool(client.has_capability("IDLE")))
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


def _explained(error: Exception, mailbox: ImapConnection) -> InboxError:
    server = f"{mailbox.host}:{mailbox.port}"
    match error:
        case AddressNotAllowed():
            return InboxError(str(error), lasting=True)
        case ssl.SSLCertVerificationError():
            cause = error.verify_message
            return InboxError(f"The certificate of {server} is not trusted: {cause}.", lasting=True)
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


async def _in_thread[T](step: Callable[[], T]) -> T:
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
