"""Bytes to text, in the character set that the sender declared."""

import codecs
import json
import re
from encodings import normalize_encoding
from encodings.aliases import aliases

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{1,60}?encoding\s*=\s*["']([\w.-]+)""")

_MORE_ALIASES = {"windows_874": "cp874", "windows_31j": "cp932", "koi8u": "koi8_u"}
# A closed list, since some of Python's codecs decompress, are quadratic or yield surrogates.
_CODECS = {
    name: codec
    for alias, codec in (aliases | _MORE_ALIASES).items()
    if not codec.endswith(("_codec", "rot_13", "utf_7", "mbcs"))
    for name in (alias, codec)
}
# Senders that declare these mean their supersets, as browsers also assume.
_SUPERSETS = {
    "latin_1": "cp1252",
    "ascii": "utf_8",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}


def codec_named(charset: str) -> str:
    codec = _CODECS.get(normalize_encoding(charset[:40].lower()), "utf_8")
    return _SUPERSETS.get(codec, codec)


def decode(data: bytes, charset: str) -> str:
    """A byte order mark outranks the declaration. Bytes that do not fit stay visible, as \\xe9."""
    if data.startswith(_MARKS):
        codec: str = json.detect_encoding(data)
    elif not charset and (declaration := _XML_DECLARATION.match(data)):
        # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        codec = codec_named(declaration[1].decode()).replace("utf_16", "utf_8")
    else:
        codec = codec_named(charset)
        # Unmarked UTF-16 is big-endian by RFC 2781, but .NET sends it little-endian.
        if codec in ("utf_16", "utf_32") and data.startswith(b"\0"):
            codec += "_be"
    return data.decode(codec, "backslashreplace")
