"""Reads an email as far as it can be read. No input raises."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from rota.inboxes import dmarc, mime
from rota.inboxes.addresses import Address, addresses
from rota.inboxes.classes import Category, classify
from rota.inboxes.contents import attachments_of, text_of
from rota.inboxes.headers import Headers, words

MAX_LINE_CHARS = 998
MAX_RECIPIENTS = 100


@dataclass(frozen=True)
class Email:
    message_id: str | None
    fingerprint: str
    """The same for two copies of one email, and different for two that share a Message-ID."""
    authors: list[Address]
    reply_to: str | None
    to: list[str]
    delivered_to: str | None
    """The inbox's address, if the email leaves no doubt which that is."""
    subject: str
    date: str | None
    references: list[str]
    category: Category
    sign: str
    text: str
    attachments: list[str]
    dmarc: str | None
    hops: int
    own_notice: bool

    @property
    def sender(self) -> str:
        return self.authors[0].address if self.authors else ""

    def summary(self) -> dict[str, Any]:
        """All that is kept of an email that starts no run."""
        return {"from": self.sender, "subject": self.subject, "category": self.category}

    def input(self) -> dict[str, Any]:
        return self.summary() | {
            "from_name": self.authors[0].name[:MAX_LINE_CHARS] if self.authors else "",
            "reply_to": self.reply_to,
            "to": self.to,
            "date": self.date,
            "text": self.text,
            "attachments": self.attachments,
        }


def read(raw: bytes) -> Email:
    root = _parsed(raw)
    headers = root.headers
    authors, subject, text = _addresses(headers, "from"), words(headers["subject"]), text_of(root)
    category, sign = classify(headers, authors[0].address if authors else "", subject, text)
    hops = re.match(r"\d{1,9}", headers["rota-hops"] or headers["x-rota-hops"], re.ASCII)
    ids = _message_ids(headers["message-id"]) or headers["message-id"].strip("<>").split()
    to = [each.address for each in _addresses(headers, "to")]
    delivered = [each.address for each in addresses(headers["delivered-to"])] or to
    return Email(
        message_id=ids[0][:MAX_LINE_CHARS] if ids else None,
        fingerprint=_fingerprint(root),
        authors=authors,
        reply_to=next((each.address for each in _addresses(headers, "reply-to")), None),
        to=to,
        delivered_to=delivered[0] if len(delivered) == 1 else None,
        subject=subject[:MAX_LINE_CHARS],
        date=_date(headers["date"]),
        references=_message_ids(headers["references"] or headers["in-reply-to"]),
        category=category,
        sign=sign,
        text=text,
        attachments=list(attachments_of(root)),
        dmarc=dmarc.result(headers, authors),
        hops=int(hops[0]) if hops else 0,
        own_notice="rota-notice" in headers,
    )


def attachments(raw: bytes) -> dict[str, mime.Part]:
    """The email's attachments, under the names that `read` lists."""
    return attachments_of(_parsed(raw))


def _parsed(raw: bytes) -> mime.Part:
    root = mime.parse(raw)
    declared = (part.charset.lower() for part in root.walk())
    charset = next((each for each in declared if each not in ("", "us-ascii")), "latin-1")
    for part in root.walk():
        part.headers.charset = charset
    return root


def _addresses(headers: Headers, name: str) -> list[Address]:
    found = addresses(",".join(headers.all(name)))
    return [each for each in found if len(each.address) <= MAX_LINE_CHARS][:MAX_RECIPIENTS]


def _message_ids(value: str) -> list[str]:
    return re.findall(r"<([^\s<>]+)>", value)


def _fingerprint(root: mime.Part) -> str:
    # Received lines differ between two copies, but they are all that tells apart two alerts
    # with no Message-ID.
    names = ["message-id", "from", "to", "cc", "date", "subject"]
    names += [] if root.headers["message-id"] else ["received"]
    digest = hashlib.sha256("\n".join(root.headers[name] for name in names).encode() + b"\n")
    digest.update(root.body)
    return digest.hexdigest()


def _date(value: str) -> str | None:
    try:
        date = parsedate_to_datetime(value)
        return (
            date.replace(tzinfo=date.tzinfo or UTC)
            .astimezone(UTC)
            .isoformat()
            .replace("+00:00", "Z")
        )
    except ValueError, OverflowError, IndexError:
        return None
