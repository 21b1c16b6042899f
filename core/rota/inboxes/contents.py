"""Which of an email's parts are its text, and which its attachments."""

import mimetypes
import re
from collections.abc import Iterator

from rota.inboxes import mime
from rota.inboxes.html import html_to_text

MAX_TEXT_CHARS = 200_000
# Of an email's text parts together. HTML is often ten times the size of its text.
MAX_SOURCE_BYTES = 2 * 1024 * 1024
MAX_VERSIONS = 5
STUB_CHARS = 300
SAMPLE_BYTES = 16 * 1024
CUT_NOTE = "[The rest of this email is too long or too deeply nested to read.]"


def text_of(root: mime.Part) -> str:
    pieces, room = [], MAX_SOURCE_BYTES
    for part in _text_parts(root):
        pieces.append(_shown(part, max(room, 0)))
        room -= len(part.body)
    text = "\n\n".join(filter(None, pieces))
    if room < 0 or len(text) > MAX_TEXT_CHARS or any(part.cut for part in root.walk()):
        return f"{text[:MAX_TEXT_CHARS]}\n\n{CUT_NOTE}".lstrip()
    return text


def attachments_of(root: mime.Part) -> dict[str, mime.Part]:
    found: dict[str, mime.Part] = {}
    for part in root.walk():
        if part.content_type.startswith("multipart/") or is_text(part):
            continue
        name = re.split(r"[/\\]", part.filename)[-1][:255]
        name = name or f"attachment{mimetypes.guess_extension(part.content_type) or ''}"
        numbered = (f"({n}) {name}" if n > 1 else name for n in range(1, len(found) + 2))
        found[next(each for each in numbered if each not in found)] = part
    return found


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
