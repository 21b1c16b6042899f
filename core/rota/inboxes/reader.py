"""Reads an email as far as it can be read. No input raises."""

import hashlib
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from rota.inboxes import dmarc, mime
from rota.inboxes.classes import Category, classify
from rota.inboxes.headers import Address, Headers, addresses, words
from rota.inboxes.html import html_to_text

MAX_TEXT_CHARS = 200_000
# Of an email's text parts together. HTML is often ten times the size of its text.
MAX_SOURCE_BYTES = 2 * 1024 * 1024
MAX_VERSIONS = 5
STUB_CHARS = 300
SAMPLE_BYTES = 16 * 1024
MAX_LINE_CHARS = 998
MAX_RECIPIENTS = 100
CUT_NOTE = "[The rest of this email is too long or too deeply nested to read.]"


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
    authors, subject, text = _addresses(headers, "from"), words(headers["subject"]), _text(root)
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
        attachments=list(_attached(root)),
        dmarc=dmarc.result(headers, authors),
        hops=int(hops[0]) if hops else 0,
        own_notice="rota-notice" in headers,
    )


def attachments(raw: bytes) -> dict[str, mime.Part]:
    """The email's attachments, under the names that `read` lists."""
    return _attached(_parsed(raw))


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


def is_text(part: mime.Part) -> bool:
    disposition = part.headers.keyword("content-disposition")
    return (
        part.content_type in ("text/plain", "text/html", "text/enriched")
        and disposition != "attachment"
        and not part.filename
    )


def _text_parts(part: mime.Part) -> Iterator[mime.Part]:
    if part.content_type == "multipart/alternative" and part.children:
        versions = [list(_text_parts(child)) for child in part.children[:MAX_VERSIONS]]
        plain = [v for v in versions if v and all(p.content_type == "text/plain" for p in v)]
        richest = max(versions, key=_length)
        # A plain version may be empty, or only "open this in a browser".
        is_whole = plain and _length(plain[0]) >= min(STUB_CHARS, _length(richest) / 4)
        yield from plain[0] if is_whole else richest
    elif part.children:
        for child in part.children:
            yield from _text_parts(child)
    elif is_text(part):
        yield part


def _length(parts: list[mime.Part]) -> int:
    """Of the text that the parts begin with, which is enough to tell a stub."""
    return sum(
        len(_shown(part, SAMPLE_BYTES)) or len(part.body) // SAMPLE_BYTES for part in parts[:2]
    )


def _shown(part: mime.Part, limit: int) -> str:
    text = part.text(limit)
    if part.content_type == "text/html":
        return html_to_text(text)
    if part.headers.parameter("content-type", "format").lower() == "flowed":
        deleted = part.headers.parameter("content-type", "delsp").lower() == "yes"
        text = re.sub(r"(?<!\n--) \n(?=[^>\n])", "" if deleted else " ", text)
    return text.strip()


def _text(root: mime.Part) -> str:
    pieces, room = [], MAX_SOURCE_BYTES
    for part in _text_parts(root):
        pieces.append(_shown(part, max(room, 0)))
        room -= len(part.body)
    text = "\n\n".join(filter(None, pieces))
    if room < 0 or len(text) > MAX_TEXT_CHARS or any(part.cut for part in root.walk()):
        return f"{text[:MAX_TEXT_CHARS]}\n\n{CUT_NOTE}".lstrip()
    return text


def _attached(root: mime.Part) -> dict[str, mime.Part]:
    found: dict[str, mime.Part] = {}
    for part in root.walk():
        if part.content_type.startswith("multipart/") or is_text(part):
            continue
        name = re.split(r"[/\\]", part.filename)[-1][:255]
        name = name or f"attachment{mimetypes.guess_extension(part.content_type) or ''}"
        numbered = (f"({n}) {name}" if n > 1 else name for n in range(1, len(found) + 2))
        found[next(each for each in numbered if each not in found)] = part
    return found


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
    except (ValueError, OverflowError, IndexError):
        return None
