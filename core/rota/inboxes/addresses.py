"""The addresses in a header field.

The standard library's parsers read `boss@example.com <ann@example.org>` as from the boss, which
would let a display name pass a sender filter.
"""

import re
from typing import NamedTuple

from rota.inboxes.headers import MAX_FIELD_CHARS, words

_ADDRESS_TOKEN = re.compile(r'=\?[^?\s]+\?\w\?[^?\s]*\?=|"(?:[^"\\]|\\.)*+"|\\.|[^\s"()<>,;:\\]+|.')


class Address(NamedTuple):
    name: str
    address: str


def addresses(value: str) -> list[Address]:
    """A display name is never an address, however much it looks like it."""
    found: list[Address] = []
    outside: list[str] = []
    inside: list[str] | None = None
    named = False
    comment_depth = 0
    for token in [*_ADDRESS_TOKEN.findall(value[:MAX_FIELD_CHARS]), None]:
        if token == "(" or (comment_depth and token):
            comment_depth += (token == "(") - (token == ")")
        elif inside is not None and token not in (">", None):
            # A second "<" restarts the address; a colon ends an obsolete source route.
            inside.append(token)
            inside = [] if token in ("<", ":") else inside
        elif inside is not None:
            name = re.sub(r'\\(.)|"', r"\1", "".join(outside))
            found += [Address(words(name), each) for each in _bare("".join(inside))]
            outside, inside, named = [], None, True
        elif token == "<":
            inside = []
        elif token in (",", ";", None):
            bare = [] if named else _bare("".join(outside))
            found += [Address("", each) for each in bare]
            # With no address yet, this is the comma of an unquoted "Lee, Ann <...>".
            outside, named = [] if bare or named else [*outside[-20:], ","], False
        elif token == ":":  # What came before was a group's name.
            outside = []
        else:
            outside.append(token)
    return found


def _bare(text: str) -> list[str]:
    text = re.sub(r" ?([@.]) ?", r"\1", " ".join(text.split()))
    candidates = re.findall(r'(?:"[^"]*"|[^\s",])+', text)
    return [
        each.strip("'").lower()
        for each in candidates
        if re.fullmatch(r'(?:"[^"]*"|[^"@])++@[^"@?]+', each)
    ]
