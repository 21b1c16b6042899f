"""Variables that had no value where the manifest was read. Each arrives as {"$unset": NAME}."""

import re
from collections.abc import Iterator
from typing import Any

from rota_api.manifests.paths import Fields, at, holder

UNSET = "$unset"


def unset_in(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """The path and the name of each."""
    if isinstance(value, dict) and UNSET in value:
        yield path, str(value[UNSET])
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from unset_in(item, f"{path}.{name}".lstrip("."))


def keep_stored(fields: Fields, stored: Fields, secrets: tuple[str, ...]) -> list[str]:
    """Leave out each secret that cannot be given, and return the variables that they lacked.

    It is left out, and not filled in, so that the API still refuses to send it to a new address.
    """
    lacking: list[str] = []
    for path in secrets:
        given, kept = at(fields, path), at(stored, path)
        if kept and (unset := [name for _, name in unset_in(given)]) and _fits(given, kept):
            above, name = holder(fields, path)
            del above[name]
            lacking += unset
    return lacking


def _fits(given: Any, kept: Any) -> bool:
    """Whether they are the same, wherever `given` has a value."""
    match given, kept:
        case {"$unset": _}, _:
            return True
        case dict(), dict():
            return given.keys() == kept.keys() and all(_fits(given[k], kept[k]) for k in kept)
        case list(), list():
            return len(given) == len(kept) and all(map(_fits, given, kept, strict=True))
    return bool(given == kept)


def in_place_of(secret: Any, words: list[str], taken: set[str]) -> Any:
    """The secret with a variable, named from those words, for each of its values."""
    if isinstance(secret, dict):
        return {name: in_place_of(each, [*words, name], taken) for name, each in secret.items()}
    if isinstance(secret, list):
        return [in_place_of(each, words, taken) for each in secret]
    # The prefix keeps a connection named "openai" from taking up the operator's OPENAI_API_KEY.
    stem = re.sub(r"[^A-Z0-9]+", "_", "_".join(["SECRET", *words]).upper()).rstrip("_")
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return {UNSET: name}
