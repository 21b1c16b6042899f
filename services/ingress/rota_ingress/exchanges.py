"""One request and its answer, as the `receive` and `send` of ASGI."""

import asyncio
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

# Reading stops while this much of a body waits for the application.
_MOST_UNREAD = 64 * 1024
_STATUS_LINES = {s.value: f"HTTP/1.1 {s.value} {s.phrase}\r\n".encode() for s in HTTPStatus}


class Exchange:
    """The application gives the whole answer in one message, with its length and safe headers."""

    def __init__(self, transport: asyncio.Transport, scope: dict[str, Any], keep_alive: bool):
        self.scope, self.keep_alive = scope, keep_alive
        self.is_complete = self.is_answered = self.awaits_continue = False
        self._transport = transport
        self._unread = bytearray()
        self._arrival: asyncio.Future[None] | None = None
        self._head = b""

    def feed(self, body: bytes) -> None:
        self.awaits_continue = False
        if not self.is_answered:
            self._unread += body
            if len(self._unread) > _MOST_UNREAD:
                self._transport.pause_reading()
            self.wake()

    def wake(self) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    async def wait(self) -> None:
        """Until more of the request arrives, or the connection ends."""
        if not self._transport.is_closing():
            self._transport.resume_reading()
            self._arrival = asyncio.get_running_loop().create_future()
            await self._arrival

    async def receive(self) -> dict[str, Any]:
        if not (self.is_complete or self._unread):
            if self.awaits_continue and not self._transport.is_closing():
                self._transport.write(_STATUS_LINES[100] + b"\r\n")
            self.awaits_continue = False
            await self.wait()
            if not (self.is_complete or self._unread):
                return {"type": "http.disconnect"}
        body = bytes(self._unread)
        self._unread.clear()
        return {"type": "http.request", "body": body, "more_body": not self.is_complete}

    async def send(self, message: Mapping[str, Any]) -> None:
        if message["type"] == "http.response.start":
            # A client that was never told to go on may or may not send its body.
            self.keep_alive &= self.is_complete or not self.awaits_continue
            lines = [b"%b: %b\r\n" % header for header in message["headers"]]
            ending = b"\r\n" if self.keep_alive else b"connection: close\r\n\r\n"
            self._head = b"".join((_STATUS_LINES[message["status"]], *lines, ending))
            return
        self.is_answered = True
        if not self._transport.is_closing():
            body = b"" if self.scope["method"] == "HEAD" else message["body"]
            self._transport.write(self._head + body)
