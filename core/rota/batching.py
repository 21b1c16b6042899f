"""Batching with no timer: what arrives during one write is the next batch."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from rota.db import Unavailable


class Batcher[Item, Outcome]:
    """`write` takes items, and returns an outcome for each, in order.

    It must be one transaction, since a batch that fails is tried again in halves until the
    item at fault is alone. An item whose future is cancelled before its turn is dropped.
    """

    def __init__(
        self,
        write: Callable[[list[Item]], Awaitable[Sequence[Outcome]]],
        most: int = 500,
        weigh: Callable[[Item], int] | None = None,
        most_bytes: int = 8 * 2**20,
    ) -> None:
        self._write, self._most = write, most
        self._weigh, self._most_bytes = weigh, most_bytes
        self._pending: deque[tuple[Item, asyncio.Future[Outcome]]] = deque()
        self._writer: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._pending)

    def submit(self, item: Item) -> asyncio.Future[Outcome]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Outcome] = loop.create_future()
        self._pending.append((item, future))
        if self._writer is None:
            self._writer = loop.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        try:
            while batch := self._next_batch():
                await self._settle(batch)
        finally:
            self._writer = None

    def _next_batch(self) -> list[tuple[Item, asyncio.Future[Outcome]]]:
        batch: list[tuple[Item, asyncio.Future[Outcome]]] = []
        weight = 0
        while self._pending and len(batch) < self._most and weight < self._most_bytes:
            entry = self._pending.popleft()
            if not entry[1].done():
                batch.append(entry)
                weight += self._weigh(entry[0]) if self._weigh else 0
        return batch

    async def _settle(self, batch: list[tuple[Item, asyncio.Future[Outcome]]]) -> None:
        try:
            outcomes = await self._write([item for item, _ in batch])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, Unavailable):
                await self._settle(batch[: len(batch) // 2])
                await self._settle(batch[len(batch) // 2 :])
                return
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
            return
        for (_, future), outcome in zip(batch, outcomes, strict=True):
            if not future.done():
                future.set_result(outcome)
