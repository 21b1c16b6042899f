"""Waking the runs whose endpoint has called back. One query serves all that a runner holds."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from rota.service import Service
from rota_contracts import WorkReady

_ANSWERED = "SELECT run_id FROM callbacks WHERE run_id = ANY(%(ids)s)"

_awaited: dict[asyncio.Event, str] = {}  # The ID of the run that each event wakes.


def listen(service: Service) -> None:
    """Call before the service starts. The chore's sweep makes up for an event that is lost."""

    async def look() -> None:
        if _awaited:
            rows = await service.db.rows(_ANSWERED, ids=list(_awaited.values()))
            answered = {row.run_id for row in rows}
            for event, run_id in _awaited.items():
                if run_id in answered:
                    event.set()

    async def hear(_event: WorkReady) -> None:
        if _awaited:
            chore.wake()

    chore = service.chore("callbacks", look)
    service.bus.subscribe(WorkReady, hear, everyone=True)


@contextmanager
def awaited(run_id: str) -> Iterator[asyncio.Event]:
    """An event that is set once the run has a callback. Look for an earlier one after entering."""
    event = asyncio.Event()
    _awaited[event] = run_id
    try:
        yield event
    finally:
        del _awaited[event]
