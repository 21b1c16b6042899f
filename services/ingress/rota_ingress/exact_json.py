"""JSON whose numbers keep every digit: an order ID or an amount is never rounded to a float."""

import json
import re
from decimal import Decimal
from typing import Any

import orjson

# Well inside what the serialisers between here and the model can nest.
MAX_DEPTH = 100

# A float holds any 15 digits exactly, unless the exponent underflows.
_NUMBER_SHAPE = bytes.maketrans(b"123456789.E{", b"0000000000e[")
_LONG_NUMBER, _TINY_NUMBER = b"0" * 16, b"0e-000"
_ESCAPE = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE)


def loads(data: bytes) -> Any:
    """Parse UTF-8, with a Decimal for a number that a float would change. Raises ValueError."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        # JavaScript senders that cut a string in the middle of an emoji leave half a pair.
        data = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)
        value = orjson.loads(data)
    shape = data.translate(_NUMBER_SHAPE)
    if shape.count(b"[") > MAX_DEPTH and _too_deep(value):
        raise ValueError("nested too deeply")
    if _LONG_NUMBER in shape or _TINY_NUMBER in shape:
        try:
            return json.loads(data, parse_int=_integer, parse_float=_fraction)
        except ArithmeticError:
            raise ValueError("exponent out of range") from None
    return value


def dumps(value: object) -> bytes:
    return orjson.dumps(value, default=_as_written)


def _as_written(number: Decimal) -> orjson.Fragment:
    return orjson.Fragment(str(number))


def _integer(digits: str) -> int | Decimal:
    number = int(digits)
    return number if -(2**63) <= number < 2**64 else Decimal(digits)


def _fraction(digits: str) -> float | Decimal:
    exact, rounded = Decimal(digits), float(digits)
    return rounded if Decimal(repr(rounded)) == exact else exact


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
