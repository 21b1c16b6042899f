"""Sending mail. Nothing here retries, and each error says whether the mail went."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email import policy
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

from aiosmtplib import SMTP, SMTPAuthenticationError, SMTPException, SMTPResponseException

from rota.egress import AddressNotAllowed, Egress
from rota.egress.tls import tls_context
from rota.smtp.composing import one_line
from rota.smtp.errors import Deferred, Refused, Unreachable
from rota.tools import CredentialRefused, InDoubt, NotSent

PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
CONNECT_SECONDS = 10
COMMAND_SECONDS = 60


class Session:
    """A connection to a server. After Deferred or Refused it can still take other mail."""

    def __init__(self, client: SMTP, password: str) -> None:
        self._client, self._password = client, password

    async def send(self, message: EmailMessage) -> None:
        client = self._client
        sender, to = (message[name].addresses[0].addr_spec for name in ("From", "To"))
        is_ascii = (sender + to).isascii()
        if not (is_ascii or client.supports_extension("smtputf8")):
            raise Refused("The mail server takes only addresses in ASCII.")
        assert isinstance(message.policy, policy.EmailPolicy)
        content = message.as_bytes(policy=message.policy.clone(utf8=not is_ascii))
        try:
            await client.mail(sender, options=[] if is_ascii else ["SMTPUTF8"], encoding="utf-8")
        except (SMTPException, OSError) as error:
            raise _unreachable(error, self._password) from None
        is_under_way = False
        try:
            await client.rcpt(to, encoding="utf-8")
            is_under_way = True
            await client.data(content)
        except (SMTPException, OSError) as error:
            if isinstance(error, SMTPResponseException) and 400 <= error.code < 600:
                with suppress(SMTPException, OSError):
                    await client.rset()
                answer = _answer(error, self._password)
                if error.code < 500:
                    raise Deferred(f"The mail server put the mail off: {answer}") from None
                # 530 asks for a login, which is the set-up's fault and not this mail's.
                if error.code != 530:
                    raise Refused(f"The mail server refused the mail: {answer}") from None
            elif is_under_way:
                raise InDoubt("The mail server did not say whether it took the mail.") from None
            raise _unreachable(error, self._password) from None


@asynccontextmanager
async def connect(
    url: str,
    *,
    egress: Egress | None = None,
    verify_tls: bool = True,
    oauth: tuple[str, str] | None = None,
    name: str = "The mail server",
) -> AsyncIterator[Session]:
    """Give `egress` for a member's server. `oauth` is a user and an access token, for XOAUTH2."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port or PORTS[parts.scheme]
    except ValueError, KeyError:
        host = ""
    if not host or parts.scheme not in PORTS:
        raise Unreachable("The mail server's URL is not smtp://, smtp+starttls:// or smtps://HOST.")
    user, password = oauth or (unquote(parts.username or ""), unquote(parts.password or ""))
    # A login over smtp:// is still encrypted if the server offers that.
    start_tls = {"smtp": None if user else False, "smtp+starttls": True, "smtps": False}
    client = SMTP(
        hostname=host,
        use_tls=parts.scheme == "smtps",
        start_tls=start_tls[parts.scheme],
        tls_context=tls_context(verify_tls),
        local_hostname=socket.gethostname(),
        timeout=COMMAND_SECONDS,
    )
    try:
        try:
            async with asyncio.timeout(2 * CONNECT_SECONDS):
                if egress:
                    await client.connect(sock=await egress.connect(host, port, CONNECT_SECONDS))
                else:
                    await client.connect(port=port)
                if user:
                    await (client.auth_xoauth2 if oauth else client.login)(user, password)
                elif client.is_ehlo_or_helo_needed:
                    with suppress(SMTPResponseException):  # MAIL falls back to HELO.
                        await client.ehlo()
        except AddressNotAllowed as error:
            raise Unreachable(str(error)) from None
        except (SMTPException, OSError, ValueError) as error:
            if isinstance(error, SMTPAuthenticationError) and error.code >= 500:
                raise CredentialRefused(name) from None
            raise _unreachable(error, password) from None
        yield Session(client, password)
        with suppress(SMTPException, OSError):
            await client.quit(timeout=1)
    finally:
        client.close()


async def send(
    url: str,
    message: EmailMessage,
    *,
    egress: Egress | None = None,
    verify_tls: bool = True,
    oauth: tuple[str, str] | None = None,
    name: str = "The mail server",
) -> None:
    """Raises InDoubt if the mail may have gone, and a kind of NotSent if it surely has not."""
    async with connect(url, egress=egress, verify_tls=verify_tls, oauth=oauth, name=name) as server:
        await server.send(message)


async def fault(url: str, egress: Egress | None = None) -> str | None:
    """Why the server cannot be used, found by logging in and sending nothing."""
    try:
        async with connect(url, egress=egress):
            return None
    except CredentialRefused:
        return "The mail server refused the user name or password."
    except NotSent as error:
        return str(error)


def _unreachable(error: Exception, password: str) -> Unreachable:
    if isinstance(error, SMTPResponseException):
        return Unreachable(f"The mail server takes no mail: {_answer(error, password)}")
    cause = error.__cause__ or error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Unreachable(f"The mail server's certificate is not trusted: {cause.verify_message}")
    if isinstance(cause, ssl.SSLError):
        return Unreachable("TLS failed. Port 465 takes smtps://, and 587 smtp+starttls://.")
    if isinstance(error, TimeoutError):
        return Unreachable("The mail server did not answer in time.")
    if isinstance(error, OSError | ValueError):
        return Unreachable("The mail server cannot be reached.")
    return Unreachable(f"The mail server cannot be used: {error}")  # No STARTTLS, or no AUTH.


def _answer(error: SMTPResponseException, password: str) -> str:
    said = error.message.replace(password, "…") if password else error.message
    return f"{error.code} {one_line(said)[:300]}"
