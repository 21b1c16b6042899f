"""What every service has, and its life from start to SIGTERM."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import uvloop
from psycopg.errors import UndefinedTable

from rota import listening, logs, probes, settings, tracing
from rota.bus import Bus
from rota.chores import Chore, Step
from rota.db import Database, Unavailable
from rota.ids import new_id
from rota.outbox import Outbox
from rota.problems import CannotStart
from rota.settings import Settings
from rota.tables import presences

if TYPE_CHECKING:
    from rota.egress import Egress

log = logging.getLogger(__name__)

_PORTS = {"api": 8700, "ingress": 8701}
_MIGRATIONS = Path(__file__).with_name("migrations") / "versions"
_PROBE_SECONDS = 2
_WIND_DOWN_SECONDS = 5

_STILL_PRESENT = """
    UPDATE presences SET seen_at = now()
    WHERE id = %(id)s AND seen_at > now() - make_interval(secs => %(lease)s)
"""


class Service:
    """`serve(service)` adds its chores and subscriptions, then awaits `listen` or `work`."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self.db = Database(settings)
        self.bus = Bus(name, self.db)
        self.outbox = Outbox(self.db, self.bus)
        self.stopping = asyncio.Event()
        self._chores = [*self.outbox.chores]
        self._chore_tasks: list[asyncio.Task[None]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._crash: BaseException | None = None
        self._presence_id = ""
        self._has_started = False
        self.chore("presence", self._be_present)

    @cached_property
    def egress(self) -> Egress:
        from rota.egress import Egress

        return Egress(self.settings.egress_allow)

    def chore(self, name: str, step: Step, every: float | None = None) -> Chore:
        """Take this step from the start on. `every` is its sweep: a third of a lease by default."""
        chore = Chore(name, step, every or self.settings.heartbeat_seconds)
        self._chores.append(chore)
        return chore

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run this until the service ends. If it raises, the service ends and is restarted."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def work(self) -> None:
        """Start the chores and subscriptions, and return when the service is asked to stop."""
        self._start()
        await self.stopping.wait()

    async def listen(self, app: Any, **options: Any) -> None:
        """Like `work`, and serve an ASGI application meanwhile."""
        port = _PORTS[self.name] if self.settings.port is None else self.settings.port
        listener = listening.bind(self.settings.host, port)
        self._start()
        await listening.serve(app, listener, self.stopping, **options)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Service]:
        """Checks Postgres on the way in, and leaves no task or connection on the way out."""
        try:
            await self._check_tables()
            yield self
        finally:
            await self._wind_down()
        if self._crash:
            raise self._crash

    async def faults(self) -> list[str]:
        if self.stopping.is_set() or not self._has_started:
            return ["Stopping." if self._has_started else "Starting."]
        try:
            async with asyncio.timeout(_PROBE_SECONDS), self.db.begin():
                pass
        except Unavailable, TimeoutError:
            return ["Postgres is unavailable."]
        # Those that take requests need only Postgres, and must stay in their load balancers.
        if self.name not in _PORTS and not self.bus.is_connected:
            return ["NATS is unavailable, so work is found only by sweeps."]
        return []

    def _start(self) -> None:
        self.spawn(self.bus.run(self._sweep))
        self._chore_tasks = [self.spawn(chore.run()) for chore in self._chores]
        self._has_started = True
        gc.freeze()  # What was imported is never garbage, so collections need not walk it.
        log.debug("Started.")

    def _sweep(self) -> None:
        for chore in self._chores:
            chore.wake()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self._crash = task.exception()
            self.stopping.set()

    async def _check_tables(self) -> None:
        """Tables of a later release will do, since a migration only adds."""
        try:
            row = await self.db.row("SELECT version_num FROM alembic_version")
        except Unavailable as error:
            raise CannotStart(str(error)) from None
        except UndefinedTable:
            row = None
        # By the files' numbers, so that no service has to import Alembic.
        needed = max(path.name for path in _MIGRATIONS.glob("[0-9]*.py")).partition("_")[0]
        if row is None or row.version_num < needed:
            raise CannotStart("The database lacks this release's tables: run `rota migrate`.")

    async def _be_present(self) -> None:
        async with self.db.begin() as tx:
            lease = self.settings.lease_seconds
            if not await tx.execute(_STILL_PRESENT, id=self._presence_id, lease=lease):
                self._presence_id = new_id("prs")
                tx.add(presences, id=self._presence_id, service=self.name)

    async def _wind_down(self) -> None:
        for chore in self._chores:
            chore.stop()
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(_WIND_DOWN_SECONDS):
                await asyncio.gather(*self._chore_tasks, return_exceptions=True)
                await self.outbox.drain()
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_PROBE_SECONDS)
        await self.bus.close()
        await self.db.close()


def run(name: str, serve: Callable[[Service], Awaitable[None]]) -> None:
    """Run one service as this process. Raises CannotStart for a fault in the set-up."""
    configured = settings.load()
    logs.configure(name, configured)
    flush_spans = tracing.configure(name)
    # Batches make many short-lived objects. At the default, collections triple the slowest calls.
    gc.set_threshold(50_000, 20, 100)
    try:
        uvloop.run(_live(name, configured, serve))
    finally:
        flush_spans()


async def _live(
    name: str, configured: Settings, serve: Callable[[Service], Awaitable[None]]
) -> None:
    service = Service(name, configured)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, service.stopping.set)
    async with service.running():
        admin, ended = listening.bind(configured.host, configured.admin_port), asyncio.Event()
        probing = service.spawn(listening.serve(probes.application(service.faults), admin, ended))
        try:
            await serve(service)
        finally:
            ended.set()
            await asyncio.wait([probing])
