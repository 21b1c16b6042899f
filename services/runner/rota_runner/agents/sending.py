"""A read may be tried again, and a write must be left to finish."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from rota.tools import CredentialRefused, ToolTrouble
from rota_runner.agents.attempt import Attempt

# Enough to ride out a server's restart, and short enough to report one that is down.
RETRY_PAUSES = (0.5, 2.0)
# A runner that hands over awaits its runs for 18 s.
HAND_OVER_SECONDS = 10


async def patiently_read[T](attempt: Attempt, read: Callable[[], Awaitable[T]]) -> T:
    pauses = list(RETRY_PAUSES)
    while True:
        try:
            async with attempt.in_time():
                return await read()
        except ToolTrouble as trouble:
            if isinstance(trouble, CredentialRefused) or not pauses:
                raise
            if pauses[0] >= attempt.seconds_left:
                raise
        await asyncio.sleep(pauses.pop(0))


async def undisturbed[T](write: Coroutine[Any, Any, T]) -> T:
    """Let a write finish when its run is handed over, so that a deploy leaves none in doubt."""
    task = asyncio.ensure_future(write)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        try:
            await asyncio.wait([task], timeout=HAND_OVER_SECONDS)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        raise
