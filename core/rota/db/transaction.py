"""One transaction: its statements, its time, and the events that commit with it."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from psycopg import AsyncConnection as Driver
from psycopg.rows import namedtuple_row
from psycopg.types.json import Json
from sqlalchemy import Executable, Table
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from rota import tables, tracing
from rota.db.writes import Writes
from rota.ids import new_id
from rota.text import storable_json
from rota_contracts import EVENTS, Data, Event

if TYPE_CHECKING:
    from rota.db.database import Database

# A named tuple: columns are attributes, and `_asdict()` gives them all.
Row = Any
# SQLAlchemy Core, or SQL with %(name)s parameters, which goes straight to the driver.
Statement = Executable | str


class Announcement(NamedTuple):
    """An event as it is published."""

    id: str
    subject: str
    body: bytes
    traceparent: str | None


def as_json(value: Any) -> Json:
    """A `json` parameter. It is also the fastest way to pass many rows."""
    return Json(value, storable_json)


class Transaction:
    def __init__(
        self, db: "Database", connection: AsyncConnection, driver: Driver[Any], now: datetime
    ) -> None:
        self.now = now
        self.settings, self.secrets, self.limits = db.settings, db.secrets, db.limits
        self.announcements: list[Announcement] = []
        self.outbox_ids: list[str] = []
        self.on_commit: list[Callable[[], object]] = []
        self._connection, self._driver = connection, driver
        self._writes = Writes()
        self._logged: list[str] = []

    async def rows(self, statement: Statement, /, **parameters: Any) -> Sequence[Row]:
        result = await self._send(statement, parameters)
        rows: Sequence[Row] = (
            await result.fetchall() if isinstance(statement, str) else result.all()
        )
        return rows

    async def row(self, statement: Statement, /, **parameters: Any) -> Row | None:
        rows = await self.rows(statement, **parameters)
        return rows[0] if rows else None

    async def value(self, statement: Statement, /, **parameters: Any) -> Any:
        row = await self.row(statement, **parameters)
        return None if row is None else row[0]

    async def execute(self, statement: Statement, /, **parameters: Any) -> int:
        """Returns the number of rows that the statement touched."""
        count: int = (await self._send(statement, parameters)).rowcount
        return count

    def add(self, table: Table, /, **row: Any) -> None:
        """Insert a row, together with all others, before the next statement or the commit."""
        self._writes.add(table, row)

    def change(self, table: Table, key: str, /, **fields: Any) -> None:
        """Update a row by its key, as lazily as `add`. It cannot see rows sent along with it."""
        self._writes.change(table, key, fields)

    def announce(self, kind: type[Event], data: Data, traceparent: str | None = None) -> None:
        """Publish an event if this transaction commits.

        Events for subscribers go through the log and the outbox. The others only say when to
        look at a row that a sweep also finds.
        """
        event_id, subject = new_id("evt"), kind.subject(data.account_id)
        event = kind(id=event_id, time=self.now, data=data)  # type: ignore[call-arg]
        body = kind.__pydantic_serializer__.to_json(event)
        traceparent = traceparent or tracing.current()
        self.announcements.append(Announcement(event_id, subject, body, traceparent))
        if kind.stream is EVENTS:
            self._logged.append(event_id)
            self.add(
                tables.events,
                id=event_id,
                account_id=data.account_id,
                type=event.type,
                body=body,
                traceparent=traceparent,
            )

    async def flush(self) -> None:
        if self._logged:
            self.outbox_ids.append(new_id("out"))
            self.add(tables.outbox, id=self.outbox_ids[-1], event_ids=self._logged)
            self._logged = []
        if self._writes:
            statement, groups = self._writes.take()
            await self._driver.execute(statement, [as_json(rows) for rows in groups])

    async def commit(self) -> None:
        await self.flush()
        cursor = await self._driver.execute("COMMIT", prepare=False)
        if cursor.statusmessage != "COMMIT":
            raise RuntimeError("The transaction went on after a failed statement.")

    async def _send(self, statement: Statement, parameters: dict[str, Any]) -> Any:
        await self.flush()
        if isinstance(statement, str):
            cursor = self._driver.cursor(row_factory=namedtuple_row)
            return await cursor.execute(statement, parameters)
        try:
            return await self._connection.execute(statement, parameters or None)
        except DBAPIError as error:
            # SQLAlchemy's wrapper quotes the parameters, which may be secrets.
            raise error.orig or error from None
