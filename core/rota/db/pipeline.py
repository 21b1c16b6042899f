"""Several statements in one round trip, through libpq's pipeline mode.

psycopg's own pipeline sends and polls once for each statement, and costs twice the CPU.
"""

import asyncio
import re
from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from psycopg import AsyncConnection, errors, pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq.abc import PGresult
from psycopg.types.json import Json

from rota.text import storable_json

# A named tuple: columns are attributes, and `_asdict()` gives them all.
Row = Any

# Each holds its plan in Postgres's memory for as long as the connection lasts.
_MOST_PREPARED = 200
_PLACEHOLDER = re.compile(r"%\((\w+)\)s|%%")


class Query:
    """SQL with %(name)s parameters and, once it has been sent, its answer."""

    __slots__ = ("parameters", "rows", "sql", "tag")
    rows: Sequence[Row]
    tag: bytes  # As in b"UPDATE 3".

    def __init__(self, sql: str, parameters: Mapping[str, Any] = {}) -> None:
        self.sql, self.parameters = sql, parameters


def as_json(value: Any) -> Json:
    """A `json` parameter. It is also the fastest way to pass many rows."""
    return Json(value, storable_json)


class Pipeline:
    def __init__(self, driver: AsyncConnection[Any]) -> None:
        self._pg, self._adapter = driver.pgconn, Transformer(driver)
        self._prepared: dict[tuple[str, tuple[int, ...] | None], bytes] = {}
        # Its prepared statements are too many, or in doubt after an error or a migration.
        self.is_spent = False

    async def send(self, queries: Sequence[Query], prepare: bool) -> None:
        """Run them in order, each with a snapshot of its own. The first error skips the rest."""
        pg, was_spent, self.is_spent = self._pg, self.is_spent, True
        pg.enter_pipeline_mode()
        expected: list[Query | None] = []
        for query in queries:
            expected += self._put(query, prepare)
        pg.pipeline_sync()
        while pg.flush():
            await self._wait(to_write=True)
        results = await self._results()
        pg.exit_pipeline_mode()
        self.is_spent = was_spent or len(self._prepared) > _MOST_PREPARED
        for answered, result in zip(expected, results, strict=False):
            if result.status == pq.ExecStatus.FATAL_ERROR:
                self.is_spent |= prepare
                raise errors.error_from_result(result)
            if answered:
                answered.rows, answered.tag = self._rows(result), result.command_status or b""

    def _put(self, query: Query, prepare: bool) -> list[Query | None]:
        """Returns whose each coming result is."""
        pg, adapter, (text, names) = self._pg, self._adapter, _numbered(query.sql)
        given = [_quick(query.parameters[name]) for name in names]
        values = adapter.dump_sequence(given, [PyFormat.AUTO] * len(given))
        if not prepare:
            pg.send_query_params(text, values, adapter.types, adapter.formats, pq.Format.BINARY)
            return [query]
        key = query.sql, adapter.types
        if is_new := key not in self._prepared:
            self._prepared[key] = b"rota_%d" % len(self._prepared)
            pg.send_prepare(self._prepared[key], text, adapter.types)
        pg.send_query_prepared(self._prepared[key], values, adapter.formats, pq.Format.BINARY)
        return [None, query] if is_new else [query]

    async def _results(self) -> list[PGresult]:
        results: list[PGresult] = []
        while True:
            while self._pg.is_busy():
                await self._wait()
            if result := self._pg.get_result():
                if result.status == pq.ExecStatus.PIPELINE_SYNC:
                    return results
                results.append(result)
            elif self._pg.status != pq.ConnStatus.OK:
                raise errors.OperationalError(self._pg.get_error_message())

    async def _wait(self, to_write: bool = False) -> None:
        loop, socket = asyncio.get_running_loop(), self._pg.socket
        ready = loop.create_future()
        loop.add_reader(socket, _resolve, ready)
        if to_write:
            loop.add_writer(socket, _resolve, ready)
        try:
            await ready
        finally:
            loop.remove_reader(socket)
            if to_write:
                loop.remove_writer(socket)
        self._pg.consume_input()

    def _rows(self, result: PGresult) -> Sequence[Row]:
        if not result.ntuples:
            return []
        self._adapter.set_pgresult(result)
        make = _row_maker(tuple(map(result.fname, range(result.nfields))))
        rows = self._adapter.load_rows(0, result.ntuples, make)
        self._adapter.set_pgresult(None)
        return rows


def _resolve(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def _quick(value: Any) -> Any:
    """A list of IDs as its array literal, which psycopg would build item by item in Python."""
    if type(value) is list and set(map(type, value)) == {str}:
        listed = '","'.join(value)
        if "\\" not in listed and listed.count('"') == 2 * len(value) - 2:
            return f'{{"{listed}"}}'
    return value


@lru_cache(maxsize=2048)
def _numbered(sql: str) -> tuple[bytes, list[str]]:
    """The SQL with $1 for its first name and so on, and those names."""
    names = list(dict.fromkeys(filter(None, _PLACEHOLDER.findall(sql))))
    text = _PLACEHOLDER.sub(lambda found: f"${names.index(found[1]) + 1}" if found[1] else "%", sql)
    return text.encode(), names


@lru_cache(maxsize=1024)
def _row_maker(names: tuple[bytes, ...]) -> Any:
    kind = namedtuple("Row", [name.decode() for name in names], rename=True)  # type: ignore[misc]
    return partial(tuple.__new__, kind)
