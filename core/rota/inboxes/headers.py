"""An email's header fields, read leniently and in bounded time."""

import binascii
import re
from collections import defaultdict
from email.message import Message
from functools import lru_cache
from typing import Any

from rota import charsets
from rota.text import storable

MAX_HEADER_BYTES = 256 * 1024
MAX_FIELD_CHARS = 16 * 1024
# The standard library reads parameters in quadratic time. A long file name fits in this.
MAX_PARAMETER_CHARS = 2048
MAX_PADDED_PIECES = 100_000

_FIELD = re.compile(rb"^([!-9;-~]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_ENCODED_WORD = re.compile(r"=\?([\w.:-]+)(?:\*[\w-]*)?\?([bq])\?([^?]*)\?=", re.IGNORECASE)
# Only where a whole line of base64 follows, since a list may append a footer in plain text.
_AFTER_PADDING = re.compile(rb"=\r?\n(?=[A-Za-z0-9+/]++=*+\r?$)", re.MULTILINE)


def decoded(data: bytes, charset: str | None) -> str:
    """Text that Postgres can hold. Bytes that the charset does not explain become U+FFFD."""
    return storable(charsets.decode(data, charset or "", "replace")).removeprefix("\ufeff")


def from_base64(data: bytes) -> bytes:
    """What can be read of base64 with stray characters, a cut end or missing padding."""
    # Some mailers pad each line or chunk, and decoding stops at the first padding.
    pieces = _AFTER_PADDING.split(data, MAX_PADDED_PIECES)
    return b"".join(map(_up_to_padding, pieces))


def _up_to_padding(data: bytes) -> bytes:
    data = data.partition(b"=")[0]
    try:
        return binascii.a2b_base64(data + b"==")
    except binascii.Error:  # One character too many for a whole byte.
        return binascii.a2b_base64(re.sub(rb"[^A-Za-z0-9+/]+", b"", data)[:-1] + b"==")


def words(value: str) -> str:
    """A field's text on one line, with its RFC 2047 encoded words decoded."""
    # Neighbouring words are joined as bytes, since senders split a character between two.
    runs: list[tuple[str | None, bytearray]] = []
    pieces = _ENCODED_WORD.split(value)
    for i in range(0, len(pieces), 4):
        if pieces[i].strip():
            runs.append((None, bytearray(pieces[i].encode())))
        if word := pieces[i + 1 : i + 4]:
            charset, scheme, data = word[0].lower(), word[1].lower(), word[2].encode()
            if not runs or runs[-1][0] != charset:
                runs.append((charset, bytearray()))
            runs[-1][1].extend(from_base64(data) if scheme == "b" else binascii.a2b_qp(data, True))
    return " ".join("".join(decoded(bytes(data), charset) for charset, data in runs).split())


@lru_cache(maxsize=1024)
def _parameters(value: str) -> dict[str, Any]:
    field = Message()
    field["content-type"] = value
    try:
        return {name.lower(): each for name, each in reversed(field.get_params([]))}
    except TypeError, ValueError:  # RFC 2231 sections that are numbered and not, at once.
        return {}


class Headers:
    """Header fields by lower-case name. Lines that are no field are passed over."""

    def __init__(self, block: bytes) -> None:
        self._fields: dict[str, list[bytes]] = defaultdict(list)
        for name, value in _FIELD.findall(block[:MAX_HEADER_BYTES]):
            unfolded = value[:MAX_FIELD_CHARS].replace(b"\r", b"").replace(b"\n", b"")
            self._fields[name.decode().lower()].append(unfolded.strip())
        self.charset = "utf-8"
        """Of the email's text. Old mail programs write raw header bytes in it too."""

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def __getitem__(self, name: str) -> str:
        """The topmost field of that name, or nothing."""
        return self._text(self._fields.get(name, [b""])[0])

    def all(self, name: str) -> list[str]:
        return [self._text(value) for value in self._fields.get(name, [])[:20]]

    def keyword(self, name: str) -> str:
        """A field's first word in lower case, without comments or parameters."""
        found = re.search(r"[\w/.+-]+", re.sub(r"\([^()]*\)", " ", self[name]))
        return found[0].lower() if found else ""

    def parameter(self, name: str, parameter: str) -> str:
        if name not in self:
            return ""
        value = _parameters(self[name][:MAX_PARAMETER_CHARS]).get(parameter, "")
        if isinstance(value, tuple):
            return decoded(value[2].encode("latin-1", "replace"), value[0])
        return str(value)

    def _text(self, value: bytes) -> str:
        text = decoded(value, "utf-8")
        if "\ufffd" not in text and "\x1b$" not in text:
            return text
        return decoded(value, self.charset)
