"""One transaction: its statements, its time, and the events that commit with it."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Executable, Table

from rota import tables, tracing
from rota.db.pipeline import Query, Row
from rota.db.session import Session
from rota.db.writes import Writes
from rota.ids import new_id
from rota_contracts import EVENTS, Data, Event

if TYPE_CHECKING:
    from rota.db.database import Database

# SQLAlchemy Core, or SQL with %(name)s parameters, which costs far less to send.
Statement = Executable | str


class Announcement(NamedTuple):
    """An event as it is published."""

    id: str
    subject: str
    body: bytes
    traceparent: str | None


class Transaction:
    now: datetime

    def __init__(self, db: Database, session: Session) -> None:
        self.settings, self.secrets, self.limits = db.settings, db.secrets, db.limits
        self.announcements: list[Announcement] = []
        self.outbox_ids: list[str] = []
        self.on_commit: list[Callable[[], object]] = []
        self._session, self._is_committed = session, False
        self._writes = Writes()
        self._logged: list[str] = []
        self._unsent: list[Query] = []

    def ask(self, sql: str, /, **parameters: Any) -> Query:
        """Send this along with the next statement, flush or commit, after which it has `rows`."""
        self._gather_writes()
        self._unsent.append(Query(sql, parameters))
        return self._unsent[-1]

    async def rows(self, statement: Statement, /, **parameters: Any) -> Sequence[Row]:
        if not isinstance(statement, str):
            rows: Sequence[Row] = (await self._execute_core(statement, parameters)).all()
            return rows
        query = self.ask(statement, **parameters)
        await self.flush()
        return query.rows

    async def row(self, statement: Statement, /, **parameters: Any) -> Row | None:
        rows = await self.rows(statement, **parameters)
        return rows[0] if rows else None

    async def value(self, statement: Statement, /, **parameters: Any) -> Any:
        row = await self.row(statement, **parameters)
        return None if row is None else row[0]

    async def execute(self, statement: Statement, /, **parameters: Any) -> int:
        """Returns the number of rows that the statement touched."""
        if not isinstance(statement, str):
            return int((await self._execute_core(statement, parameters)).rowcount)
        query = self.ask(statement, **parameters)
        await self.flush()
        count = query.tag.rpartition(b" ")[2]
        return int(count) if count.isdigit() else 0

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
        assert not self._is_committed
        self._gather_writes()
        if self._unsent or not self._session.link:
            queries, self._unsent = self._unsent, []
            await self._session.send(queries)
            self.now = self._session.began_at

    async def commit(self) -> None:
        """The end of the block does this, unless its owner has, to see what goes wrong."""
        if self._is_committed:
            return
        if not self._session.link:
            await self.flush()  # The first round trip may be repeated, so it must not commit.
        commit = self.ask("COMMIT")
        await self.flush()
        if commit.tag != b"COMMIT":
            raise RuntimeError("The transaction went on after a failed statement.")
        self._is_committed = True

    def _gather_writes(self) -> None:
        if self._logged:
            self.outbox_ids.append(new_id("out"))
            self.add(tables.outbox, id=self.outbox_ids[-1], event_ids=self._logged)
            self._logged = []
        if self._writes:
            self._unsent.append(self._writes.take())

    async def _execute_core(self, statement: Executable, parameters: dict[str, Any]) -> Any:
        await self.flush()
        assert self._session.link
        return await self._session.link.execute(statement, parameters)
