"""Inserts and updates gathered in memory, then sent as one statement with a JSON array each."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from sqlalchemy import LargeBinary, Table
from sqlalchemy.dialects.postgresql.base import PGDialect

_DIALECT = PGDialect()  # type: ignore[no-untyped-call]

# Whether it is an update, the table, and the columns given.
_Shape = tuple[bool, Table, tuple[str, ...]]


class Writes:
    def __init__(self) -> None:
        self._added: defaultdict[_Shape, list[dict[str, Any]]] = defaultdict(list)
        self._changed: dict[tuple[Table, str], dict[str, Any]] = {}

    def __bool__(self) -> bool:
        return bool(self._added or self._changed)

    def add(self, table: Table, row: dict[str, Any]) -> None:
        self._added[False, table, tuple(row)].append(row)

    def change(self, table: Table, key: str, fields: dict[str, Any]) -> None:
        self._changed.setdefault((table, key), {"_key": key}).update(fields)

    def take(self) -> tuple[str, dict[str, list[dict[str, Any]]]]:
        """The statement, and the rows for each of its parameters. Leaves nothing gathered."""
        groups, changed = self._added, self._changed
        self._added, self._changed = defaultdict(list), {}
        for (table, _), fields in changed.items():
            groups[True, table, tuple(fields)[1:]].append(fields)
        # In a steady order, so that Postgres has few statements to prepare.
        shapes = tuple(sorted(groups, key=lambda shape: (shape[0], shape[1].name, shape[2])))
        return _statement(shapes), {f"w{n}": groups[shape] for n, shape in enumerate(shapes)}


@lru_cache(maxsize=1024)
def _statement(shapes: tuple[_Shape, ...]) -> str:
    parts = (f"w{n} AS ({_write(f'%(w{n})s', *shape)})" for n, shape in enumerate(shapes))
    return f"WITH {', '.join(parts)} SELECT"


def _write(rows: str, is_update: bool, table: Table, names: tuple[str, ...]) -> str:
    values, types = {}, []
    for name in names:
        kind = table.c[name].type
        is_bytes = isinstance(kind, LargeBinary)
        values[f'"{name}"'] = f"decode(r.\"{name}\", 'hex')" if is_bytes else f'r."{name}"'
        types.append(f'"{name}" {"text" if is_bytes else kind.compile(_DIALECT)}')
    if not is_update:
        return (
            f"INSERT INTO {table.name} ({', '.join(values)}) SELECT {', '.join(values.values())} "
            f"FROM json_to_recordset({rows}) AS r({', '.join(types)})"
        )
    [key] = table.primary_key
    # ANY leaves the planner only the key's index, however small the table was when it planned.
    return (
        f"UPDATE {table.name} t SET {', '.join(f'{k} = {v}' for k, v in values.items())} "
        f"FROM json_to_recordset({rows}) AS r(_key text, {', '.join(types)}) "
        f"WHERE t.{key.name} = ANY(ARRAY[r._key])"
    )
