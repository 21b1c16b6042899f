"""Nested fields, reached by a dotted path."""

from collections.abc import Container, Iterator
from typing import Any

Fields = dict[str, Any]


def at(fields: Any, path: str) -> Any:
    for name in path.split("."):
        fields = fields.get(name) if isinstance(fields, dict) else None
    return fields


def holder(fields: Fields, path: str) -> tuple[Fields, str]:
    """The object that holds the path's last field, or else a stray one; and that field's name."""
    above, _, name = path.rpartition(".")
    found = at(fields, above) if above else fields
    return found if isinstance(found, dict) else {}, name


def leaves(fields: Fields, whole: Container[str], above: str = "") -> Iterator[tuple[str, Any]]:
    """Each value that is not an object, with its path. Those in `whole` are not looked into."""
    for name, value in fields.items():
        if isinstance(value, dict) and above + name not in whole:
            yield from leaves(value, whole, f"{above}{name}.")
        else:
            yield above + name, value
