"""Addresses and messages that nothing in a model's words can add a header to."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email import policy
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from hashlib import sha256

from rota.smtp.errors import Refused
from rota.text import storable

_SUBJECT_CHARACTERS = 250

# Seven-bit bodies pass through every server.
_POLICY = policy.SMTP.clone(cte_type="7bit")
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_ATOM = r"[^\s\x00-\x1f\x7f-\x9f()<>\[\]:;@\\,.\"]+"
_MAILBOX = re.compile(
    r'(?:"(?P<quoted>[^"]*)" ?|(?P<name>[^<>@"]*))<(?P<inner>[^<>]+)>|(?P<bare>[^<>]+)'
)
_ADDRESS = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@([\w-]+(?:\.[\w-]+)*)")


def address(text: str) -> Address:
    """Exactly one `ann@example.com` or `Ann <ann@example.com>`, or else Refused."""
    mailbox = _MAILBOX.fullmatch(one_line(text)) if len(text) <= 500 else None
    found = mailbox and _ADDRESS.fullmatch((mailbox["inner"] or mailbox["bare"]).strip())
    if mailbox and found and "=?" not in found[0]:
        with suppress(ValueError, MessageError):
            name = (mailbox["quoted"] or mailbox["name"] or "").strip()
            return Address(name, found[1], found[2].encode("idna").decode())
    raise Refused(f"{one_line(text)[:100]!r} is not one email address.")


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", storable(text)).strip()


def compose(
    *,
    sender: str,
    to: str,
    subject: str,
    text: str,
    html: str | None = None,
    seed: str,
    hops: int,
    headers: Mapping[str, str] | None = None,
) -> EmailMessage:
    """The same `seed` gives the same Message-ID. `headers` are added, or replace the usual ones."""
    origin, message = address(sender), EmailMessage(_POLICY)
    message["From"], message["To"] = _shown(origin), _shown(address(to))
    message["Subject"] = _literal(one_line(subject)[:_SUBJECT_CHARACTERS])
    message["Date"] = datetime.now(UTC)
    usual = {
        "Message-ID": f"<rota.{sha256(seed.encode()).hexdigest()[:32]}@{origin.domain}>",
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "All",
        "Rota-Hops": str(hops),
    }
    for name, value in (usual | dict(headers or {})).items():
        # Raw, with one word to a line, so that a long Message-ID stays as it is.
        words = one_line(value).encode("ascii", "replace").decode().split()
        message.set_raw(name, "\n ".join(word[:900] for word in words))
    message.set_content(storable(text), cte="quoted-printable")
    if html:
        message.add_alternative(storable(html), subtype="html", cte="quoted-printable")
    message.policy = _POLICY.clone(refold_source="none")
    return message


def _literal(text: str) -> str:
    """The email package decodes `=?...?=` in what it is given, line breaks included."""
    return text.replace("=?", "= ?")


def _shown(mailbox: Address) -> Address:
    return Address(_literal(mailbox.display_name), mailbox.username, mailbox.domain)
