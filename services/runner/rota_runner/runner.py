"""The runs that this process holds, each from its claim until it is ended or given back."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from prometheus_client import Gauge, Histogram

from rota import runs, tracing
from rota.batching import Batcher
from rota.chores import FAILURES
from rota.db import Unavailable
from rota.runs import Ending, Finish, Page
from rota.service import Service
from rota_contracts import Data, RunStopRequested, WorkReady
from rota_runner import leases
from rota_runner.admission import AccountAtFault, admit, postpone
from rota_runner.journal import Journal, LeaseLost, patiently, write_pages
from rota_runner.work import Claim, Waiting, Work

log = logging.getLogger(__name__)

RUNNING = Gauge("rota_runner_runs", "Runs that this runner holds.")
START_DELAY = Histogram(
    "rota_run_start_delay_seconds",
    "From a run's planned time to its first start.",
    buckets=(0.01, 0.05, 0.25, 1, 5, 30, 120, 600, 3600),
)

# A ready queue whose account another runner has locked is tried again this soon.
_CONTENDED_SECONDS = 0.02
_HELD_SECONDS = 1.0
# Time for a write in flight to get its answer. Kubernetes allows a pod 30 s by default.
_HAND_OVER_SECONDS = 18
_INTERNAL_ERROR = Ending(
    "failed", "internal_error", "Something went wrong inside Rota. The runner's log has the cause."
)

Perform = Callable[[Work], Awaitable[Ending | Waiting]]
_Key = tuple[str, int]  # A run's ID and attempt.


class Runner:
    def __init__(self, service: Service, perform: Perform) -> None:
        self._service, self._db, self._perform = service, service.db, perform
        self._tasks: dict[_Key, asyncio.Task[None]] = {}
        self._performing: set[_Key] = set()
        self._pages = Batcher(self._write_pages, weigh=_weight)
        self._finishes = Batcher(self._finish, most=1000, weigh=lambda each: _weight(each.page))
        self._has_room = asyncio.Event()
        self._has_room.set()
        self._admitting = asyncio.Lock()
        self._rescuer = leases.Rescuer(self._db)
        self._fruitless = 0
        self._suspects: list[str] = []
        self.admission = service.chore("admission", self._admit)
        service.chore("heartbeat", self._heartbeat)
        service.chore("rescue", self._rescue, every=service.settings.heartbeat_seconds / 2)
        RUNNING.set_function(lambda: len(self._tasks))

    async def attend(self, _event: object = None) -> None:
        """The handler for events that mean work. A full runner takes no more of them."""
        await self._has_room.wait()
        await self.admission.attend()

    async def let_go(self, event: RunStopRequested) -> None:
        for key in [key for key in self._performing if key[0] == event.data.run_id]:
            self._interrupt(key)

    async def hand_over(self) -> None:
        """Start no more, and give back what is unfinished. It does not count as a crash."""
        async with self._admitting:
            self._has_room.clear()
        await asyncio.sleep(0)  # A task that has not begun cannot give its run back.
        for key in list(self._performing):
            self._interrupt(key)
        if self._tasks:
            _, stuck = await asyncio.wait(self._tasks.values(), timeout=_HAND_OVER_SECONDS)
            for task in stuck:
                task.cancel()
        with suppress(Unavailable):
            await self._call_others()

    async def _admit(self) -> float | None:
        room = self._service.settings.runner_capacity - len(self._tasks)
        async with self._admitting:
            if room <= 0 or self._service.stopping.is_set():
                return None
            suspect = self._suspects.pop() if self._suspects else None
            try:
                async with self._db.begin(keyed=True, lazy=True) as tx:
                    claims, has_looked, next_in = await admit(tx, room, suspect)
                    for claim in claims:
                        task = asyncio.create_task(self._hold(claim))
                        self._tasks[claim.id, claim.attempt] = task
            except AccountAtFault as fault:
                await self._isolate(fault)
                return 0
        if len(self._tasks) >= self._service.settings.runner_capacity:
            self._has_room.clear()
            await self._call_others()
        if self._suspects:
            return 0
        if has_looked or next_in is None or next_in > 0:
            self._fruitless = 0
            return next_in
        # Something is ready that we may not have: its account is locked or full, or runs are held.
        self._fruitless += 1
        return min(_CONTENDED_SECONDS * self._fruitless, _HELD_SECONDS)

    async def _isolate(self, fault: AccountAtFault) -> None:
        """Serve the accounts one by one, and put off the one that fails, so that it fails alone."""
        account_id, *others = fault.account_ids
        if others:
            self._suspects = fault.account_ids
            return
        log.error("Admission failed.", exc_info=fault.__cause__, extra={"account_id": account_id})
        FAILURES.labels("admission").inc()
        async with self._db.begin() as tx:
            await postpone(tx, account_id)

    async def _call_others(self) -> None:
        async with self._db.begin() as tx:
            tx.announce(WorkReady, Data(account_id="all"))

    async def _hold(self, run: Claim) -> None:
        key = run.id, run.attempt
        journal = Journal(self._db, self._pages, run.id, run.attempt, run.journalled)
        if run.attempt == 1:
            START_DELAY.observe((run.started_at - run.planned_at).total_seconds())
        try:
            with tracing.span("run", run.traceparent, run_id=run.id, attempt=run.attempt) as span:
                outcome = await self._outcome_of(Work(run, journal, self._service))
                if isinstance(outcome, Ending):
                    span.set_attribute("rota.status", outcome.status)
                    await self._end(run, journal, outcome)
                elif outcome is None or not await self._wait(run, journal, outcome):
                    await self._give_back(run, journal)
        except LeaseLost:
            pass
        except Exception:
            log.exception("A run is left for its lease to run out.", extra={"run_id": run.id})
        finally:
            del self._tasks[key]
            if not self._service.stopping.is_set():
                self._has_room.set()
                self.admission.wake()

    async def _outcome_of(self, work: Work) -> Ending | Waiting | None:
        """None if the run is to be resumed from its journal."""
        key = work.run.id, work.run.attempt
        self._performing.add(key)
        try:
            return await self._perform(work)
        except asyncio.CancelledError:
            task = self._tasks[key]
            while task.uncancel():
                pass
            return None
        except Unavailable:
            return None
        except Exception:
            log.exception("A run failed inside Rota.", extra={"run_id": work.run.id})
            return _INTERNAL_ERROR
        finally:
            self._performing.discard(key)

    def _interrupt(self, key: _Key) -> None:
        """Only once, and never while the run's end is being written."""
        if key in self._performing:
            self._performing.remove(key)
            self._tasks[key].cancel()

    async def _end(self, run: Claim, journal: Journal, ending: Ending) -> None:
        finish = Finish(run.id, ending, journal.unsaved())
        try:
            await patiently(lambda: self._finishes.submit(finish))
        except Exception:
            log.exception("A run's end could not be stored.", extra={"run_id": run.id})
            plain = Finish(run.id, _INTERNAL_ERROR, Page(run.id, run.attempt))
            await patiently(lambda: self._finishes.submit(plain))

    async def _wait(self, run: Claim, journal: Journal, waiting: Waiting) -> bool:
        routine = run.plan.routine
        is_independent = (
            routine and routine.start.kind in runs.EVENT_KINDS and routine.context == "fresh"
        )
        try:
            async with self._db.begin() as tx:
                async with journal.within(tx):
                    await waiting.ask(tx)
                await runs.wait(tx, run.id, run.attempt, waiting.message, not is_independent)
        except Unavailable:
            return False
        return True

    async def _give_back(self, run: Claim, journal: Journal) -> None:
        async def give_back() -> None:
            async with self._db.begin() as tx:
                await leases.give_back(tx, run.id, run.attempt)

        await journal.save()
        await patiently(give_back)

    async def _write_pages(self, pages: list[Page]) -> list[bool]:
        async with self._db.begin(keyed=True, lazy=True) as tx:
            return await write_pages(tx, pages)

    async def _finish(self, finishes: list[Finish]) -> list[bool]:
        async with self._db.begin(keyed=True, lazy=True) as tx:
            ended = await runs.finish(tx, finishes)
        return [each.run_id in ended for each in finishes]

    async def _heartbeat(self) -> None:
        if self._tasks:
            async with self._db.begin(keyed=True, lazy=True) as tx:
                lost = await leases.renew(tx, list(self._tasks))
            for key in lost:
                self._interrupt(key)

    async def _rescue(self) -> float | None:
        if not await self._rescuer.step():
            return None
        self.admission.wake()
        return 0


def _weight(page: Page | None) -> int:
    return sum(len(entry.data) for entry in page.entries) if page else 0
