"""A call's body as a filter and an agent see it: parsed JSON, form fields or text."""

import gzip
import io
import re
import zlib
from contextlib import suppress
from functools import lru_cache
from typing import Any

from python_multipart.multipart import parse_options_header

from rota import charsets
from rota_ingress import exact_json, forms

FORM = "application/x-www-form-urlencoded"
# One that can be read as ASCII is not in UTF-16, whatever it says.
_XML_CHARSET = re.compile(rb"""<\?xml[^>]{1,60}?encoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""")


def inflate(data: bytes, content_encoding: str, limit: int) -> bytes:
    """Undo the compression, stopping one byte past the limit. A broken stream stays as it is."""
    encoding = content_encoding.lower()
    with suppress(OSError, EOFError, zlib.error):
        if encoding in ("gzip", "x-gzip"):
            return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        if encoding == "deflate":
            stream = zlib.decompressobj()
            inflated = stream.decompress(data, limit + 1)
            if stream.eof or len(inflated) > limit:
                return inflated
    return data


def read(data: bytes, content_type: str) -> Any:
    """A body that does not parse as its content type says is kept as text."""
    kind, charset, boundary = parse_content_type(content_type)
    is_json = kind.endswith("json") or not kind
    if is_json and charset in ("", "utf-8"):
        try:
            return exact_json.loads(data)
        except ValueError:
            pass
    if kind == "multipart/form-data":
        with suppress(ValueError):
            return forms.multipart(data, boundary, charset)
    if not charset and (declared := _XML_CHARSET.match(data)):
        charset = declared[1].decode()
    text = charsets.decode(data, charset, "backslashreplace")
    # JSON labelled as a form is what `curl -d '{...}'` sends.
    if is_json or (kind == FORM and text.lstrip().startswith(("{", "["))):
        with suppress(ValueError):
            return exact_json.loads(text.encode())
    if kind == FORM:
        with suppress(ValueError):
            return forms.url_encoded(text, charset)
    return text.replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=256)
def parse_content_type(header: str) -> tuple[str, str, bytes]:
    """The media type, charset and boundary."""
    kind, options = parse_options_header(header.encode())
    charset = options.get(b"charset", b"").decode("latin-1").lower()
    return kind.decode("latin-1").strip(), charset, options.get(b"boundary", b"")
