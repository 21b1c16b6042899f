"""The notifier service."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from rota.chores import Step
from rota.db import Database
from rota.service import Service
from rota_contracts import ApprovalRequested, ConnectionFailed, RoutineChanged, RunFinished
from rota_notifier import backlog, expectations, overdue, requests
from rota_notifier.courier import Courier

# A sign-in link and a refused call come with no event, and someone is waiting for the first.
_SWEEP_SECONDS = 1
# Under load, one look serves every run that finished in this time.
_PACE_SECONDS = 0.05


async def serve(service: Service) -> None:
    db, bus, courier = service.db, service.bus, Courier(service)
    started, next_look = time.monotonic(), 0.0

    def then_deliver(step: Callable[[Database], Awaitable[float | None]]) -> Step:
        async def both() -> float | None:
            wanted_in = await step(db)
            if wanted_in == 0:
                courier.chore.wake()
            return wanted_in

        return both

    async def find_overdue(db: Database) -> float | None:
        # When everything starts together, the scheduler has a lease in which to catch up.
        is_early = time.monotonic() < started + service.settings.lease_seconds
        return None if is_early else await overdue.step(db)

    async def look() -> None:
        nonlocal next_look
        await asyncio.sleep(max(0, next_look - time.monotonic()))
        next_look = time.monotonic() + _PACE_SECONDS
        await telling.attend()

    telling = service.chore("notices", then_deliver(requests.step), _SWEEP_SECONDS)
    checking = service.chore("expectations", then_deliver(expectations.step))
    service.chore("overdue", then_deliver(find_overdue))
    service.chore("backlog", lambda: backlog.measure(db))
    bus.wake_on(RunFinished, look)
    bus.wake_on(ApprovalRequested, look)
    bus.subscribe(ConnectionFailed, telling.attend)
    bus.subscribe(RoutineChanged, checking.attend)
    await service.work()
    await courier.finish()
