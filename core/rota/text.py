"""Text from outside, made fit for Postgres, which holds neither NUL nor lone surrogates."""

import re
from typing import Any

import orjson
from pydantic_core import to_json

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(value: Any) -> bytes:
    """JSON that Postgres can take apart. Bytes become hex."""
    try:
        encoded = orjson.dumps(value)
        if b"\\u0000" not in encoded:
            return encoded
    except TypeError:  # Bytes, a lone surrogate, or an integer past 64 bits.
        pass
    return to_json(_cleaned(value), bytes_mode="hex", inf_nan_mode="null")


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item) for item in value]
    return value
