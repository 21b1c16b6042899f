"""A transaction's hold on a connection: its settings, its round trips, and its end."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import psycopg
from psycopg import sql

from rota.db.pipeline import Query
from rota.db.pool import Link, Pool
from rota.settings import Settings

_NOW = "SELECT now(), pg_backend_pid()"
_STATEMENT_MS = 30_000
# Queue tables swing between empty and full faster than statistics follow. Hot statements reach
# every row by its key, so they are planned once, and never as a scan of what was a small table.
# The rest are planned for their values: one plan for all would take every account for an average
# one, and find a routine's runs by reading through those of its account.
_KEYED = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
}


class Session:
    began_at: datetime  # Known after the first round trip.

    def __init__(self, pool: Pool, settings: Settings, keyed: bool, lock_ms: int | None) -> None:
        self._pool, self._prepare = pool, keyed and settings.database_prepare
        self._wanted = round(settings.lease_seconds * 1000), keyed, lock_ms
        self._most_dead = settings.database_connections
        self.link: Link | None = None

    async def send(self, queries: list[Query]) -> None:
        if self.link:
            await self.link.pipeline.send(queries, self._prepare)
        else:
            await self._begin(queries)

    async def roll_back(self) -> None:
        if not self.link:
            return
        self.link.set_up = None  # Settings are rolled back too.
        if not (self.link.is_reusable or self.link.pipeline.is_spent):
            with suppress(psycopg.Error):
                await self.link.pipeline.send([Query("ROLLBACK")], prepare=False)

    async def end(self) -> None:
        """A connection that is still in its transaction is closed, which rolls it back."""
        if link := self.link:
            self.link = None
            await self._pool.give_back(link)

    async def _begin(self, queries: list[Query]) -> None:
        # After a restart of Postgres, every pooled connection is dead once.
        for tries_left in range(self._most_dead, -1, -1):
            link = self.link = await self._pool.take()
            # Behind a pooler each transaction needs its settings. Otherwise they stay.
            set_up = _set_up(*self._wanted, link.is_direct)
            first = Query(_NOW if link.is_direct and set_up == link.set_up else set_up)
            try:
                await link.pipeline.send([Query("BEGIN"), first, *queries], self._prepare)
                break
            except psycopg.OperationalError:
                if not (link.is_broken and tries_left):
                    raise
                await self.end()
        self.began_at, pid = first.rows[0][:2]
        link.set_up, link.is_direct = set_up, pid == link.pid


@lru_cache
def _set_up(lease_ms: int, keyed: bool, lock_ms: int | None, is_kept: bool) -> str:
    values = {
        # A frozen process loses its locks within half a lease, before those who wait give up.
        "idle_in_transaction_session_timeout": max(lease_ms // 2, 2000),
        "lock_timeout": lock_ms or max(lease_ms, 4000),
        "statement_timeout": _STATEMENT_MS,
        "jit": "off",
        **(_KEYED if keyed else dict.fromkeys(_KEYED)),  # NULL restores the default.
    }
    calls = (
        sql.SQL("set_config({}, {}::text, {})").format(name, value, not is_kept).as_string()
        for name, value in values.items()
    )
    return ", ".join([_NOW, *calls])
