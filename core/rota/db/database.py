"""The connection pool, and how each transaction begins and ends."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any

import psycopg
from psycopg.adapt import AdaptersMap
from psycopg.pq import TransactionStatus
from psycopg.types.json import set_json_dumps, set_json_loads
from pydantic_core import from_json
from sqlalchemy import exc
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from rota.db.transaction import Row, Statement, Transaction
from rota.limits import AccountLimits
from rota.secrets import Secrets
from rota.settings import Settings
from rota.text import storable_json

_STATEMENT_SECONDS = 30
_POOL_WAIT_SECONDS = 10
# A dead peer is noticed within about half a minute.
_LINK = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# Queue tables swing between empty and full faster than statistics follow. Hot statements reach
# every row by its key, so they are planned once, and never as a scan of what was a small table.
_KEYED = (
    "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off; "
    "SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off; "
    "SET LOCAL enable_mergejoin = off;"
)
# The rest are planned for their values. One plan for all would take every account for an average
# one, and find a routine's runs by reading through those of its account.
_UNKEYED = "SET LOCAL plan_cache_mode = force_custom_plan;"
PASSING = (
    psycopg.OperationalError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.ReadOnlySqlTransaction,
    exc.TimeoutError,
    exc.DBAPIError,  # Statements unwrap theirs, so this one comes from connecting.
)


class Unavailable(Exception):
    """Postgres is down, busy or chose this transaction to break a deadlock. Try again."""


class Database:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.secrets = Secrets(settings.secret_key)
        self.limits = AccountLimits(settings.limits)
        # Gets each committed transaction that announced events. With none, the relay sends them.
        self.publisher: Callable[[Transaction], None] | None = None
        self._engine = create_async_engine(
            "postgresql+psycopg://",
            async_creator=self._connect,
            isolation_level="AUTOCOMMIT",
            pool_size=settings.database_connections,
            max_overflow=0,
            pool_timeout=_POOL_WAIT_SECONDS,
            pool_use_lifo=True,
            pool_reset_on_return=None,
            use_native_hstore=False,
            json_serializer=storable_json,
        )
        # Set in each transaction, not each session, so that they hold behind PgBouncer. A frozen
        # process loses its locks within half a lease, before those who wait for them give up.
        lease = round(settings.lease_seconds * 1000)
        self._begin = (
            f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = {max(lease // 2, 2000)}; "
            f"SET LOCAL lock_timeout = {max(lease, 4000)}; SET LOCAL jit = off; "
            f"SET LOCAL statement_timeout = {_STATEMENT_SECONDS * 1000};"
        )

    @asynccontextmanager
    async def begin(
        self, *, keyed: bool = False, lock_ms: int | None = None
    ) -> AsyncIterator[Transaction]:
        """Commit when the block ends, or roll back if it raises.

        `keyed` is for hot steps. `lock_ms` shortens the wait for a lock.
        """
        begin = self._begin + (_KEYED if keyed else _UNKEYED)
        if lock_ms:
            begin += f"SET LOCAL lock_timeout = {lock_ms};"
        try:
            connection, driver, now = await self._open(f"{begin} SELECT now()")
            try:
                tx = Transaction(self, connection, driver, now)
                yield tx
                await tx.commit()
            except Exception:
                with suppress(psycopg.Error):
                    await driver.execute("ROLLBACK", prepare=False)
                raise
            finally:
                await _release(connection, driver)
        except psycopg.errors.ProgramLimitExceeded:
            raise
        except PASSING as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(f"Postgres is unavailable: {cause}") from None
        if tx.announcements and self.publisher:
            self.publisher(tx)
        for action in tx.on_commit:
            action()

    async def rows(self, statement: Statement, /, **parameters: Any) -> Sequence[Row]:
        async with self.begin() as tx:
            return await tx.rows(statement, **parameters)

    async def row(self, statement: Statement, /, **parameters: Any) -> Row | None:
        async with self.begin() as tx:
            return await tx.row(statement, **parameters)

    async def close(self) -> None:
        await self._engine.dispose()

    async def _open(self, begin: str) -> tuple[AsyncConnection, Any, datetime]:
        # After a restart of Postgres, every pooled connection is dead once.
        tries_left = self.settings.database_connections
        while True:
            connection = await self._engine.connect()
            assert connection.sync_connection is not None
            driver: Any = connection.sync_connection.connection.driver_connection
            try:
                cursor = await driver.execute(begin, prepare=False)
                await cursor.set_result(-1)
                return connection, driver, (await cursor.fetchone())[0]
            except BaseException as error:
                await _release(connection, driver)
                if not isinstance(error, psycopg.OperationalError) or not tries_left:
                    raise
                tries_left -= 1

    async def _connect(self) -> psycopg.AsyncConnection[Any]:
        adapters = AdaptersMap(psycopg.adapters)
        set_json_dumps(storable_json, adapters)
        set_json_loads(from_json, adapters)
        given = psycopg.conninfo.conninfo_to_dict(self.settings.database_url)
        options: dict[str, Any] = {**_LINK, "application_name": "rota", **given}
        options["client_encoding"] = "utf8"
        driver = await psycopg.AsyncConnection.connect(
            **options,
            autocommit=True,
            context=adapters,
            prepare_threshold=0 if self.settings.database_prepare else None,
        )
        await driver.execute("SET TIME ZONE 'UTC'", prepare=False)
        return driver


async def _release(connection: AsyncConnection, driver: psycopg.AsyncConnection[Any]) -> None:
    if driver.pgconn.transaction_status == TransactionStatus.IDLE and not connection.invalidated:
        # With nothing to roll back or reset, this does no I/O.
        await connection.close()
        return
    driver.pgconn.finish()  # At once, in case the task is cancelled again.
    await asyncio.shield(_discard(connection))


async def _discard(connection: AsyncConnection) -> None:
    await connection.invalidate()
    await connection.close()
