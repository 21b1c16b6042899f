"""An email's tree of parts.

The standard library's parser walks every line in Python once per level of nesting, and recurses
without limit. This one searches for boundaries, and decodes only the parts that are asked for.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message

from rota.inboxes.headers import MAX_HEADER_BYTES, Headers, decoded, from_base64, words

MAX_DEPTH = 20
MAX_PARTS = 500

_HEADER_END = re.compile(rb"\A\r?\n|\n\r?\n")
_FIELDS = re.compile(rb"(?:[!-9;-~]++:.*+(?:\n[ \t].*+)*+\n?)++")
_STARTS_AS_HEADER = re.compile(rb"[!-9;-~]+[ \t]*:|>?From |\r?\n")


@dataclass
class Part:
    headers: Headers
    body: memoryview
    content_type: str
    children: list[Part] = field(default_factory=list)
    cut: bool = False
    """Whether a limit left some of its parts unread."""

    @property
    def charset(self) -> str:
        return self.headers.parameter("content-type", "charset")

    @property
    def filename(self) -> str:
        name = self.headers.parameter("content-disposition", "filename")
        return words(name or self.headers.parameter("content-type", "name"))

    def walk(self) -> Iterator[Part]:
        yield self
        for child in self.children:
            yield from child.walk()

    def content(self, limit: int | None = None) -> bytes:
        """The part's bytes, from at most `limit` bytes of their transfer encoding."""
        body = bytes(self.body[:limit])
        encoding = self.headers.keyword("content-transfer-encoding")
        if encoding == "base64":
            return from_base64(body)
        if encoding.startswith("quoted"):
            return binascii.a2b_qp(body)
        if "uue" in encoding:
            part = Message()
            part["content-transfer-encoding"] = "uuencode"
            part.set_payload(body)
            return bytes(part.get_payload(decode=True))
        return body

    def text(self, limit: int | None = None) -> str:
        return decoded(self.content(limit), self.charset).replace("\r\n", "\n")


def parse(raw: bytes) -> Part:
    raw = raw.removeprefix(b"\xef\xbb\xbf").lstrip()
    if b"\n" not in raw[:MAX_HEADER_BYTES]:
        raw = raw.replace(b"\r", b"\n")
    return _part(memoryview(raw), "text/plain", 0, iter(range(MAX_PARTS)))


def _part(data: memoryview, default_type: str, depth: int, allowance: Iterator[int]) -> Part:
    end = _HEADER_END.search(data)
    if end and (not depth or _STARTS_AS_HEADER.match(data[:1000])):
        split = end.end()
    else:  # With no blank line, the body starts where the fields stop.
        fields = _FIELDS.match(data[:MAX_HEADER_BYTES])
        split = fields.end() if fields else 0
    # Parts share one allowance of header bytes, so many parts cost no more than a few.
    headers = Headers(bytes(data[: min(split, MAX_HEADER_BYTES // (32 if depth else 1))]))
    content_type = headers.keyword("content-type")
    part = Part(headers, data[split:], content_type if "/" in content_type else default_type)
    if not part.content_type.startswith("multipart/"):
        return part
    inner_type = "message/rfc822" if content_type == "multipart/digest" else "text/plain"
    for section in _sections(part):
        if depth == MAX_DEPTH or next(allowance, None) is None:
            part.cut = True
            return part
        part.children.append(_part(section, inner_type, depth + 1, allowance))
    if not part.children:  # Its boundary never comes, so all there is to read is the body.
        part.content_type = "text/plain"
    return part


def _sections(part: Part) -> Iterator[memoryview]:
    boundary = part.headers.parameter("content-type", "boundary").strip().encode()
    if not boundary:
        return
    delimiter = rb"--%s(--)?[ \t]*+(?=(\r?\n|\Z))" % re.escape(boundary)
    body, first = part.body, re.match(delimiter, part.body)
    start = first.end(2) if first else None
    # A pattern that starts with plain bytes is searched for many times faster than one with `^`.
    for line in re.finditer(b"\n" + delimiter, body):
        if start is not None:
            section = body[start : line.start()]
            yield section[:-1] if bytes(section[-1:]) == b"\r" else section
        if line[1]:
            return
        start = line.end(2)
    if start is not None:
        yield body[start:]
