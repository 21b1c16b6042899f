"""How each transaction begins and ends."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from psycopg import errors

from rota.db.pipeline import Row
from rota.db.pool import Pool
from rota.db.session import Session
from rota.db.transaction import Statement, Transaction
from rota.limits import AccountLimits
from rota.secrets import Secrets
from rota.settings import Settings

_PASSING = (
    errors.OperationalError,
    errors.IdleInTransactionSessionTimeout,
    errors.ReadOnlySqlTransaction,
)


class Unavailable(Exception):
    """Postgres is down, busy or chose this transaction to break a deadlock. Try again."""


def is_passing(error: Exception) -> bool:
    """Whether the same transaction may work when it is tried again."""
    if isinstance(error, errors.FeatureNotSupported):
        # A migration added a column to what a prepared statement returns.
        return error.diag.source_function == "RevalidateCachedQuery"
    return isinstance(error, _PASSING) and not isinstance(error, errors.ProgramLimitExceeded)


class Database:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.secrets = Secrets(settings.secret_key)
        self.limits = AccountLimits(settings.limits)
        # Gets each committed transaction that announced events. With none, the relay sends them.
        self.publisher: Callable[[Transaction], None] | None = None
        self._pool = Pool(settings)

    @asynccontextmanager
    async def begin(
        self, *, keyed: bool = False, lazy: bool = False, lock_ms: int | None = None
    ) -> AsyncIterator[Transaction]:
        """Commit when the block ends, or roll back if it raises.

        `keyed` is for hot steps. `lazy` saves a round trip: the transaction begins along with its
        first statement, and has no `now` before that. `lock_ms` shortens the wait for a lock.
        """
        session = Session(self._pool, self.settings, keyed, lock_ms)
        tx = Transaction(self, session)
        try:
            if not lazy:
                await tx.flush()
            yield tx
            await tx.commit()
        except Exception as error:
            await session.roll_back()
            if not is_passing(error):
                raise
            cause = str(error).partition("\n")[0]
            raise Unavailable(f"Postgres is unavailable: {cause}") from None
        finally:
            await session.end()
        if tx.announcements and self.publisher:
            self.publisher(tx)
        for action in tx.on_commit:
            action()

    async def rows(self, statement: Statement, /, **parameters: Any) -> Sequence[Row]:
        async with self.begin(lazy=True) as tx:
            return await tx.rows(statement, **parameters)

    async def row(self, statement: Statement, /, **parameters: Any) -> Row | None:
        async with self.begin(lazy=True) as tx:
            return await tx.row(statement, **parameters)

    async def close(self) -> None:
        await self._pool.close()
