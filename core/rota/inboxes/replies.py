"""Answering an email from the inbox that it came to."""

import hashlib
import re
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from typing import Any

from rota.connections import ImapConnection
from rota.db import Database
from rota.egress import Egress
from rota.inboxes import opening
from rota.inboxes.filters import ascii_domain
from rota.inboxes.inbox import InboxError, ReplyInDoubt
from rota.text import storable
from rota.tools import InDoubt, NotSent

# Folding would turn a long Message-ID into encoded words, which breaks the thread.
_POLICY = SMTP.clone(max_line_length=998, cte_type="7bit")
_PLAIN_ID = re.compile(r"(?!.*=\?)[!-;=?-~]{1,900}")


async def reply(
    db: Database, egress: Egress, origin: dict[str, Any], body: str, *, hops: int, seed: str
) -> str:
    """Send once, to the email's From address, and return that. `hops` is the header's value."""
    try:
        connection = await opening.stored(db, origin["connection_id"])
        config = opening.config_of(db, connection)
        own = config.address or (config.username if isinstance(config, ImapConnection) else None)
        message = compose(origin, body, own, hops, seed)
        async with opening.opened(db, egress, connection) as inbox:
            await inbox.reply(origin["ref"], message)
    except InboxError as error:
        raise NotSent(str(error)) from None
    except ReplyInDoubt as error:
        raise InDoubt(str(error)) from None
    return str(origin["from"])


def compose(
    origin: dict[str, Any], body: str, own: str | None, hops: int, seed: str
) -> EmailMessage:
    """Gmail and Graph fill in a From that is left out."""
    message = EmailMessage(_POLICY)
    message["To"] = _address(origin["from"], "The email's sender has no address to answer.")
    domain = "rota.invalid"
    if own:
        message["From"] = sender = _address(own, "Give the inbox an `address` to reply from.")
        domain = sender.domain
    # The sender chose the subject, and the library would decode an encoded word in it again.
    subject = origin["subject"].replace("=?", "= ?")
    message["Subject"] = subject if subject.lower().startswith("re:") else f"Re: {subject}"
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{hashlib.sha256(seed.encode()).hexdigest()[:32]}@{domain}>"
    if _PLAIN_ID.fullmatch(answered := origin["message_id"] or ""):
        thread = [*filter(_PLAIN_ID.fullmatch, origin["thread"]), answered]
        message["In-Reply-To"] = f"<{answered}>"
        message["References"] = " ".join(f"<{each}>" for each in thread)
    message["Auto-Submitted"] = "auto-replied"
    message["X-Auto-Response-Suppress"] = "All"
    message["Rota-Hops"] = str(hops)
    message.set_content(storable(body), cte="quoted-printable")
    return message


def _address(text: str, otherwise: str) -> Address:
    local, _, domain = text.rpartition("@")
    try:
        if "=?" not in text:
            return Address(addr_spec=f"{local}@{ascii_domain(domain)}")
    except (ValueError, IndexError, MessageError):
        pass
    raise InboxError(otherwise)
