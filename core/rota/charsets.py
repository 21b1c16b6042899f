"""Bytes to text, in the character set that a call or an email declares."""

import codecs
import json
from encodings import normalize_encoding
from encodings.aliases import aliases

from rota.text import storable

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)

_MORE_ALIASES = {
    "iso_8859_8_i": "iso8859_8",
    "koi8u": "koi8_u",
    "windows_31j": "cp932",
    "windows_874": "cp874",
}
# Senders name the standard that their vendor's larger charset grew out of, as browsers also assume.
_SUPERSETS = {
    "ascii": "utf_8",
    "big5": "cp950",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso2022_jp": "iso2022_jp_ext",
    "latin_1": "cp1252",
    "shift_jis": "cp932",
}
# Not `codecs.lookup`: it remembers each name that a stranger makes up, and some of its codecs
# decompress or take quadratic time.
_CODECS = {
    name: _SUPERSETS.get(codec, codec)
    for alias, codec in (aliases | _MORE_ALIASES).items()
    if not codec.endswith(("_codec", "rot_13", "mbcs"))
    for name in (alias, codec)
}


def codec_named(charset: str) -> str:
    """UTF-8 if the name is empty or unknown."""
    name = charset[:40].encode("ascii", "ignore").decode().lower()
    return _CODECS.get(normalize_encoding(name).removeprefix("x_"), "utf_8")


def decode(data: bytes, charset: str, errors: str) -> str:
    """A byte order mark outranks the declaration. The text has no lone surrogates."""
    codec = json.detect_encoding(data) if data.startswith(_MARKS) else codec_named(charset)
    # Unmarked UTF-16 is big-endian by RFC 2781, but .NET sends it little-endian.
    if codec in ("utf_16", "utf_32") and data.startswith(b"\0"):
        codec += "_be"
    text = data.decode(codec, errors)
    return storable(text) if codec == "utf_7" else text
