"""Which stored object each of a manifest's entries stands for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.names import folded
from rota_api.manifests.kinds import Kind
from rota_api.manifests.paths import Fields


@dataclass
class Entry:
    kind: Kind
    field: str  # Its path in the request.
    fields: Fields
    key: str = ""
    row_id: str | None = None

    @property
    def name(self) -> str:
        return _text(self.fields.get("name"))


async def stored(tx: Transaction, caller: Caller, kind: Kind) -> Sequence[Row]:
    return await tx.rows(finding.live(kind.table, caller).order_by(kind.table.c.id))


def keys_of(rows: Sequence[Row]) -> dict[str, str]:
    """Each row's key. One made elsewhere has none yet, and goes by one made from its name."""
    taken = {row.key for row in rows if row.key}
    return {row.id: row.key or _new_key(row.name, taken) for row in rows}


def match(entries: list[Entry], rows: Sequence[Row], seen: Iterable[Row]) -> dict[str, str]:
    """Give each entry its key and its row. Returns the faults."""
    keys, free = keys_of(rows), {row.id: row for row in seen}
    by_key = {keys[row.id]: row.id for row in free.values()}
    by_name = {row.folded_name: row.id for row in free.values()}
    given = {_text(entry.fields.get("key")) for entry in entries}

    def claim(entry: Entry, row_id: str | None) -> None:
        if row_id and row_id in free and not entry.row_id:
            entry.row_id = free.pop(row_id).id
            entry.key = entry.key or keys[row_id]

    for entry in entries:
        entry.key = _text(entry.fields.get("key"))
        claim(entry, by_key.get(entry.key))
    for entry in entries:
        row = free.get(by_name.get(folded(entry.name), ""))
        if row and not (entry.key and row.key):  # Under another key, it is another object.
            claim(entry, row.id)
    taken = given | set(keys.values())
    for entry in entries:
        if not entry.key:
            claim(entry, by_key.get(_new_key(entry.name, set())))  # It was renamed elsewhere.
            entry.key = entry.key or _new_key(entry.name, taken)
    return _repeats(entries)


def _repeats(entries: list[Entry]) -> dict[str, str]:
    faults, seen = {}, set()
    for entry in entries:
        for field, value in (("key", entry.key), ("name", folded(entry.name))):
            if value and (field, value) in seen:
                message = f"An earlier {entry.kind.noun} in these files has the same {field}."
                faults[f"{entry.field}.{field}"] = message
            seen.add((field, value))
    return faults


def _new_key(name: str, taken: set[str]) -> str:
    stem = re.sub(r"\W+", "-", folded(name)[:80]).strip("-") or "unnamed"
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    key = next(each for each in candidates if each not in taken)
    taken.add(key)
    return key


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""
