"""The one loop behind every recurring step."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from prometheus_client import Counter

from rota.db import Unavailable

log = logging.getLogger(__name__)

FAILURES = Counter("rota_chore_failures_total", "Steps that failed and were retried.", ["chore"])

# Does one bounded piece of work. Returns the seconds until it is next wanted (0: at once),
# or None if it knows of nothing more to do.
Step = Callable[[], Awaitable[float | None]]

_FIRST_RETRY_SECONDS = 0.05
_LAST_RETRY_SECONDS = 2.0


class Chore:
    """Takes a step when woken, when the step asks, and at least `every` so many seconds."""

    def __init__(self, name: str, step: Step, every: float) -> None:
        self.name = name
        self._failures = FAILURES.labels(name)
        self._step, self._every = step, every
        self._woken = asyncio.Event()
        self._waiters: list[asyncio.Future[None]] = []
        self._is_stopping = False

    def wake(self) -> None:
        self._woken.set()

    async def attend(self, _event: object = None) -> None:
        """Wake the chore, and wait for a whole step that began after now. A bus handler."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self.wake()
        await waiter

    def stop(self) -> None:
        """End the loop after the step in hand."""
        self._is_stopping = True
        self.wake()

    async def run(self) -> None:
        failures = 0
        while not self._is_stopping:
            self._woken.clear()
            served = len(self._waiters)
            try:
                wanted_in = await self._step()
            except Exception as error:
                self._report(error, failures)
                await asyncio.sleep(
                    min(_FIRST_RETRY_SECONDS * 2 ** min(failures, 10), _LAST_RETRY_SECONDS)
                )
                failures += 1
                continue
            failures = 0
            for waiter in self._waiters[:served]:
                if not waiter.done():
                    waiter.set_result(None)
            del self._waiters[:served]
            await self._rest(self._every if wanted_in is None else min(wanted_in, self._every))

    async def _rest(self, seconds: float) -> None:
        if seconds <= 0 or self._woken.is_set():
            await asyncio.sleep(0)
            return
        timer = asyncio.get_running_loop().call_later(seconds, self.wake)
        await self._woken.wait()
        timer.cancel()

    def _report(self, error: Exception, failures: int) -> None:
        self._failures.inc()
        if failures % 30:  # About once a minute, while the fault lasts.
            return
        if isinstance(error, Unavailable):
            log.warning("%s", error, extra={"chore": self.name})
        else:
            log.error("A step failed.", exc_info=error, extra={"chore": self.name})
