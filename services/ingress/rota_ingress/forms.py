"""Query strings, and forms both URL-encoded and multipart."""

import logging
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from python_multipart import MultipartParser
from python_multipart.multipart import parse_options_header

from rota.charsets import codec_named, decode

# It warns of each malformed form, so a sender could fill the log.
logging.getLogger("python_multipart").setLevel(logging.CRITICAL)

# `curl -d` labels anything as a form. A real one starts with a name, which has none of these.
_STARTS_AS_A_FORM = re.compile(r'[^\s<>{}"=]+=')


def fields(encoded: str, charset: str = "") -> dict[str, Any]:
    """Each name's value, or a list of its values if it is repeated."""
    codec = codec_named(charset)
    # Percent escapes stand for single bytes, so they are never UTF-16 or UTF-32.
    codec = "utf_8" if codec.startswith("utf") else codec
    return _gather(
        parse_qsl(encoded, keep_blank_values=True, encoding=codec, errors="backslashreplace")
    )


def url_encoded(text: str, charset: str) -> dict[str, Any]:
    """Raises ValueError if the text is not a form."""
    text = text.strip(" \t\r\n")
    if text and not _STARTS_AS_A_FORM.match(text):
        raise ValueError("not a form")
    return fields(text, charset)


def multipart(data: bytes, boundary: bytes, charset: str) -> dict[str, Any]:
    """Raises ValueError if the form is malformed or cut short."""
    parts: list[tuple[bytearray, bytearray]] = []
    ended: list[bool] = []
    parser = MultipartParser(
        boundary,
        {
            "on_part_begin": lambda: parts.append((bytearray(), bytearray())),
            "on_header_field": lambda data, start, end: parts[-1][0].extend(data[start:end]),
            "on_header_value": lambda data, start, end: parts[-1][0].extend(b":" + data[start:end]),
            "on_header_end": lambda: parts[-1][0].extend(b"\n"),
            "on_part_data": lambda data, start, end: parts[-1][1].extend(data[start:end]),
            "on_end": lambda: ended.append(True),
        },
    )
    parser.write(data)
    if not ended:
        raise ValueError("no closing boundary")
    return _gather(_field(bytes(head), bytes(content), charset) for head, content in parts)


def _field(head: bytes, content: bytes, form_charset: str) -> tuple[str, Any]:
    lines = (line.partition(b":") for line in head.splitlines())
    headers = {name.lower(): value for name, _, value in lines}
    _, disposition = parse_options_header(headers.get(b"content-disposition"))
    kind, options = parse_options_header(headers.get(b"content-type"))
    if b"name" not in disposition:
        raise ValueError("a part has no name")
    name = _text(disposition[b"name"], form_charset)
    charset = options.get(b"charset", b"").decode("latin-1") or form_charset
    if b"filename" not in disposition:
        return name, _text(content, charset)
    is_text = kind.startswith(b"text/") or kind.endswith((b"json", b"xml"))
    return name, {
        "filename": _text(disposition[b"filename"], form_charset),
        "content_type": kind.decode("latin-1"),
        "size": len(content),
        "text": _text(content, charset) if is_text else None,
    }


def _text(data: bytes, charset: str) -> str:
    return decode(data, charset, "backslashreplace")


def _gather(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: found if len(found) > 1 else found[0] for name, found in values.items()}
