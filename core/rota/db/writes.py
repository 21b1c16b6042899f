"""Inserts and updates gathered in memory, then sent as one statement with a JSON array each.

Bytes travel beside the arrays in one parameter, and a row holds only their place in it.
"""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from sqlalchemy import LargeBinary, Table
from sqlalchemy.dialects.postgresql.base import PGDialect

from rota.db.pipeline import Query, as_json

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

    def take(self) -> Query:
        """Leaves nothing gathered."""
        groups, changed = self._added, self._changed
        self._added, self._changed = defaultdict(list), {}
        for (table, _), fields in changed.items():
            groups[True, table, tuple(fields)[1:]].append(fields)
        # In a steady order, so that Postgres has few statements to prepare.
        shapes = tuple(sorted(groups, key=lambda shape: (shape[0], shape[1].name, shape[2])))
        blob = bytearray()
        for shape, rows in groups.items():
            for name in _byte_columns(shape):
                for row in rows:
                    if (data := row[name]) is not None:
                        row[name], row[f"{name}_length"] = len(blob) + 1, len(data)
                        blob += data
        arrays = {f"w{n}": as_json(groups[shape]) for n, shape in enumerate(shapes)}
        return Query(_statement(shapes), arrays | {"blob": blob})


@lru_cache(maxsize=1024)
def _byte_columns(shape: _Shape) -> list[str]:
    _, table, names = shape
    return [name for name in names if isinstance(table.c[name].type, LargeBinary)]


@lru_cache(maxsize=1024)
def _statement(shapes: tuple[_Shape, ...]) -> str:
    parts = (f"w{n} AS ({_write(f'%(w{n})s', *shape)})" for n, shape in enumerate(shapes))
    return f"WITH {', '.join(parts)} SELECT"


def _write(rows: str, is_update: bool, table: Table, names: tuple[str, ...]) -> str:
    values, types = {}, []
    for name in names:
        if name in _byte_columns((is_update, table, names)):
            values[f'"{name}"'] = f'substr(%(blob)s, r."{name}", r.{name}_length)'
            types.append(f'"{name}" int, {name}_length int')
        else:
            values[f'"{name}"'] = f'r."{name}"'
            types.append(f'"{name}" {table.c[name].type.compile(_DIALECT)}')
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
