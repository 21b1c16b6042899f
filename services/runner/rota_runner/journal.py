"""A run's fenced journal. Once another runner has the run, nothing more can be written."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta

from rota import tables
from rota.batching import Batcher
from rota.db import Database, Transaction, Unavailable
from rota.runs import Entry, Page, Usage, journal
from rota.runs.journal import NO_USAGE

_RETRY_SECONDS = 0.25
_FENCE = """
    SELECT id, status, attempt, journalled, input_tokens, output_tokens, cost_usd
    FROM runs WHERE id = ANY(%(ids)s) ORDER BY id FOR UPDATE
"""


class LeaseLost(BaseException):
    """The run was stopped, or is another runner's. Like cancellation, it is not to be caught."""


async def patiently[T](action: Callable[[], Awaitable[T]]) -> T:
    """Wait out an outage of Postgres. The action must bear repeating."""
    while True:
        try:
            return await action()
        except Unavailable:
            await asyncio.sleep(_RETRY_SECONDS)


async def write_pages(tx: Transaction, pages: Sequence[Page]) -> list[bool]:
    """Store each page whose run is still that attempt's, renew its lease, and say which were."""
    runs = {run.id: run for run in await tx.rows(_FENCE, ids=[page.run_id for page in pages])}
    lease_until = tx.now + timedelta(seconds=tx.settings.lease_seconds)
    are_held, new = [], []
    for page in pages:
        run = runs.get(page.run_id)
        is_held = run is not None and (run.status, run.attempt) == ("running", page.attempt)
        are_held.append(is_held)
        if not is_held:
            continue
        assert run
        tx.change(tables.runs, run.id, lease_until=lease_until)
        # A commit whose answer was lost comes again, and must not be charged twice.
        if page.entries and page.entries[0].position == run.journalled:
            usage = Usage(run.input_tokens, run.output_tokens, run.cost_usd).plus(page.usage)
            journalled = page.entries[-1].position + 1
            tx.change(tables.runs, run.id, journalled=journalled, **usage._asdict())
            new.append(page)
    await journal.store(tx, new)
    return are_held


class Journal:
    """Noted entries are stored with the next `save` or `begin`, or with the run's end."""

    __slots__ = ("_attempt", "_db", "_lock", "_noted", "_pages", "_run_id", "_stored")

    def __init__(
        self, db: Database, pages: Batcher[Page, bool], run_id: str, attempt: int, stored: int
    ) -> None:
        self._db, self._pages = db, pages
        self._run_id, self._attempt, self._stored = run_id, attempt, stored
        self._noted: list[tuple[str, bytes, Usage]] = []
        self._lock: asyncio.Lock | None = None

    async def read(self) -> list[Entry]:
        """What is stored so far, by any attempt."""

        async def stored() -> list[Entry]:
            async with self._db.begin() as tx:
                return await journal.read(tx, self._run_id)

        return await patiently(stored) if self._stored else []

    def note(self, kind: str, data: bytes, usage: Usage = NO_USAGE) -> None:
        self._noted.append((kind, data, usage))

    async def save(self) -> None:
        """Store what is noted. On return, most of a fresh lease is left to act on it.

        Raises LeaseLost.
        """
        async with self._turn():
            page = self.unsaved()
            while True:
                began = time.monotonic()
                if not await patiently(lambda: self._pages.submit(page)):
                    raise LeaseLost
                # A process that froze on the way may have lost the run since.
                if time.monotonic() - began < 2 * self._db.settings.heartbeat_seconds:
                    break
            self._mark_saved(page)

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[Transaction]:
        """A transaction that commits only while the run is ours, with all that is noted by then.

        Raises LeaseLost. If it raises Unavailable it may have committed: let that pass, and the
        run is resumed from what is stored.
        """
        async with self._turn(), self._db.begin() as tx, self.within(tx):
            yield tx

    @asynccontextmanager
    async def within(self, tx: Transaction) -> AsyncIterator[None]:
        """Fence this transaction, and add to it all that is noted by the end of the block."""
        noted_before = len(self._noted)
        if not (await write_pages(tx, [self.unsaved(0)]))[0]:
            raise LeaseLost
        try:
            yield
            page = self.unsaved()
        finally:
            # What the block noted is true only if it commits.
            noted_within = self._noted[noted_before:]
            del self._noted[noted_before:]
        if page.entries:
            await write_pages(tx, [page])

        def committed() -> None:
            self._noted[noted_before:noted_before] = noted_within
            self._mark_saved(page)

        tx.on_commit.append(committed)

    def unsaved(self, most: int | None = None) -> Page:
        usage, entries = NO_USAGE, []
        for position, (kind, data, cost) in enumerate(self._noted[:most], self._stored):
            entries.append(Entry(position, kind, data))
            usage = usage if cost is NO_USAGE else usage.plus(cost)
        return Page(self._run_id, self._attempt, entries, usage)

    def _mark_saved(self, page: Page) -> None:
        self._stored += len(page.entries)
        del self._noted[: len(page.entries)]

    def _turn(self) -> asyncio.Lock:
        self._lock = self._lock or asyncio.Lock()
        return self._lock
