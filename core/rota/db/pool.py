"""The connections of one process. SQLAlchemy's pool costs more than a hot step's round trip."""

import asyncio
from typing import Any

import psycopg
from psycopg.adapt import AdaptersMap
from psycopg.pq import TransactionStatus
from psycopg.types.json import set_json_dumps, set_json_loads
from pydantic_core import from_json
from sqlalchemy import Executable, NullPool, Result
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from rota.db.pipeline import Pipeline
from rota.settings import Settings
from rota.text import storable_json

_WAIT_SECONDS = 10
# A dead peer is noticed within about half a minute.
_TCP = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


class Link:
    """One connection. SQL goes down its pipeline, and SQLAlchemy Core through `execute`."""

    def __init__(self, core: AsyncConnection) -> None:
        assert core.sync_connection is not None
        driver: Any = core.sync_connection.connection.driver_connection
        self._core, self._pg, self.pipeline = core, driver.pgconn, Pipeline(driver)
        self.pid: int = driver.pgconn.backend_pid  # A pooler such as PgBouncer makes one up.
        self.is_direct = False
        self.set_up: str | None = None  # What its last transaction set, and left set.

    @property
    def is_broken(self) -> bool:
        return bool(self._pg.transaction_status == TransactionStatus.UNKNOWN)

    @property
    def is_reusable(self) -> bool:
        is_idle = self._pg.transaction_status == TransactionStatus.IDLE
        return is_idle and not (self.pipeline.is_spent or self._core.invalidated)

    async def execute(self, statement: Executable, parameters: dict[str, Any]) -> Result[Any]:
        try:
            return await self._core.execute(statement, parameters or None)
        except DBAPIError as error:
            # SQLAlchemy's wrapper quotes the parameters, which may be secrets.
            raise error.orig or error from None

    async def close(self) -> None:
        self._pg.finish()  # At once, in case the task is cancelled again.
        await asyncio.shield(self._discard())

    async def _discard(self) -> None:
        await self._core.invalidate()
        await self._core.close()


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.database_url
        self._turns = asyncio.Semaphore(settings.database_connections)
        self._idle: list[Link] = []
        self._is_closed = False
        self._engine = create_async_engine(
            "postgresql+psycopg://",
            async_creator=self._connect,
            isolation_level="AUTOCOMMIT",
            poolclass=NullPool,
            pool_reset_on_return=None,
            use_native_hstore=False,
            json_serializer=storable_json,
        )

    async def take(self) -> Link:
        """The last one used, whose plans are made. It may have died since."""
        await (self._wait_for_turn() if self._turns.locked() else self._turns.acquire())
        try:
            return self._idle.pop() if self._idle else Link(await self._engine.connect())
        except BaseException as error:
            self._turns.release()
            if isinstance(error, DBAPIError):
                raise psycopg.OperationalError(str(error.orig)) from None
            raise

    async def give_back(self, link: Link) -> None:
        self._turns.release()
        if link.is_reusable and not self._is_closed:
            self._idle.append(link)
        else:
            await link.close()

    async def close(self) -> None:
        self._is_closed = True
        while self._idle:
            await self._idle.pop().close()

    async def _wait_for_turn(self) -> None:
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                await self._turns.acquire()
        except TimeoutError:
            raise psycopg.OperationalError("every connection is in use") from None

    async def _connect(self) -> psycopg.AsyncConnection[Any]:
        adapters = AdaptersMap(psycopg.adapters)
        set_json_dumps(storable_json, adapters)
        set_json_loads(from_json, adapters)
        given = psycopg.conninfo.conninfo_to_dict(self._url)
        options: dict[str, Any] = {**_TCP, "application_name": "rota", **given}
        options["client_encoding"] = "utf8"
        driver = await psycopg.AsyncConnection.connect(
            **options, autocommit=True, context=adapters, prepare_threshold=None
        )
        await driver.execute("SET TIME ZONE 'UTC'")
        return driver
