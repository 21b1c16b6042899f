"""Addresses, URLs and long numbers that reached a call only through outside input."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

MAX_FLAGS = 20
_URL = r"https?://[^\s<>\"'`\\]+"
# Each starts only at the edge of a word, so that a long word is scanned once.
_ADDRESS = r"(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+"
_NUMBER = r"(?<!\d)\d(?:[ -]?\d){7,}"
_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d)?")
_NOTABLE = re.compile(f"{_URL}|{_ADDRESS}|{_NUMBER}", re.IGNORECASE)
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[ -](?=\d)")


def flags_for(arguments: Any, trusted: Iterable[str], outside: Iterable[str]) -> list[str]:
    """A hint and not a proof: a value that the model disguised is not found."""
    notable = dict.fromkeys(
        found.rstrip(".,;:!?)]")
        for text in _texts_in(arguments)
        for found in _NOTABLE.findall(text)
        if not _DATE.fullmatch(found)
    )
    if not notable:
        return []
    known = {_plain(found.rstrip(".,;:!?)]")) for t in trusted for found in _NOTABLE.findall(t)}
    foreign = _plain("\n".join(outside))
    new = [value for value in notable if _plain(value) not in known]
    return [value for value in new[: MAX_FLAGS * 10] if _plain(value) in foreign][:MAX_FLAGS]


def _texts_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        match value := pending.pop():
            case dict():
                pending += reversed(value.values())
            case list():
                pending += reversed(value)
            case str() | int():
                yield str(value)


def _plain(text: str) -> str:
    return _BETWEEN_DIGITS.sub("", text.casefold()).replace("\\/", "/")
