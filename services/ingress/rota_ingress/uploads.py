"""Receiving bodies within the routine's limit and the process's memory."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

Receive = Callable[[], Awaitable[Mapping[str, Any]]]

MOST_HELD_BYTES = 64 * 2**20


class Full(Exception):
    """The process holds as many bytes of calls as it may."""


class Abandoned(Exception):
    """The sender hung up before the end of its body."""


class Memory:
    held = 0


class Upload:
    __slots__ = ("_chunks", "_has_more", "_held", "_memory", "_receive", "_size")

    def __init__(self, receive: Receive, memory: Memory) -> None:
        self._receive, self._memory = receive, memory
        self._chunks: list[bytes] = []
        self._size = self._held = 0
        self._has_more = True

    async def read(self, limit: int) -> bytes | None:
        """The body, or None if it is over the limit. It can be read on under a higher one."""
        while self._has_more and self._size <= limit:
            message = await self._receive()
            if message["type"] != "http.request":
                raise Abandoned
            chunk, self._has_more = message["body"], message["more_body"]
            self._chunks.append(chunk)
            self._size += len(chunk)
            self.hold(self._size)
        return b"".join(self._chunks) if self._size <= limit else None

    def hold(self, size: int) -> None:
        """Count this call as that many bytes in all, until it is released."""
        if size > self._held:
            is_alone = self._memory.held == self._held
            self._memory.held += size - self._held
            self._held = size
            if self._memory.held > MOST_HELD_BYTES and not is_alone:
                raise Full

    def release(self) -> None:
        self._memory.held -= self._held
