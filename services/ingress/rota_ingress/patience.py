"""Batched work on Postgres that a caller waits for only so long."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from rota.batching import Batcher
from rota.db import Unavailable

# Most senders have given up by then.
PATIENCE_SECONDS = 5.0
_SLOW = "Postgres did not answer in time."


class ImpatientBatcher[Item, Outcome]:
    """One timer serves every caller, since a timer each would cost a twentieth of a call."""

    def __init__(
        self,
        write: Callable[[list[Item]], Awaitable[Sequence[Outcome]]],
        weigh: Callable[[Item], int] | None = None,
    ) -> None:
        self._write = write
        self._batcher = Batcher(self._timed_write, weigh=weigh)
        self._deadlines: dict[asyncio.Future[Outcome], float] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._write_deadline = float("inf")

    async def submit(self, item: Item) -> Outcome:
        """Raises Unavailable, after which the item may or may not have been written."""
        now = time.monotonic()
        # Behind a write that hangs, items would pile up long after their callers left.
        if now > self._write_deadline:
            raise Unavailable(_SLOW)
        future = self._batcher.submit(item)
        self._deadlines[future] = now + PATIENCE_SECONDS
        if self._timer is None:
            self._give_up_on_overdue()
        try:
            return await future
        finally:
            del self._deadlines[future]

    async def _timed_write(self, items: list[Item]) -> Sequence[Outcome]:
        self._write_deadline = time.monotonic() + PATIENCE_SECONDS
        try:
            return await self._write(items)
        finally:
            self._write_deadline = float("inf")

    def _give_up_on_overdue(self) -> None:
        self._timer, now = None, time.monotonic()
        for future, deadline in self._deadlines.items():
            if deadline > now:
                loop = asyncio.get_running_loop()
                self._timer = loop.call_later(deadline - now, self._give_up_on_overdue)
                return
            if not future.done():
                future.set_exception(Unavailable(_SLOW))
