"""Limits on a connection that uvicorn lacks: it would buffer any head, and wait for ever."""

import asyncio
import re
import time

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_CONNECTIONS = 4096
MAX_HEAD_BYTES = 64 * 1024
# Twice what the most patient known sender waits for its answer.
REQUEST_SECONDS = 60.0

_UPGRADE = re.compile(rb"\r\nupgrade:[^\r]*", re.IGNORECASE)


class BoundedProtocol(HttpToolsProtocol):
    _buffered = 0
    """Bytes that the parser holds of an unfinished head, or of trailers."""
    _in_body = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._last_request_at = time.monotonic()
        self._watchdog = self.loop.call_later(REQUEST_SECONDS, self._close_if_stalled)
        if len(self.connections) > MAX_CONNECTIONS:
            transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watchdog.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # Java's client and `curl --http2` offer an upgrade, on which the parser drops the body.
        if not self._in_body and data.find(b"h2c", 0, end := data.find(b"\r\n\r\n")) > 0:
            data = _UPGRADE.sub(b"", data[:end]) + data[end:]
        self._buffered += len(data)
        super().data_received(data)
        if self._buffered > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The URL and headers are over {MAX_HEAD_BYTES} bytes.")

    def on_headers_complete(self) -> None:
        # The server answers 400 to an exception raised here.
        if self.parser.should_upgrade():
            raise ValueError("an upgrade would lose the body")
        if self._buffered > MAX_HEAD_BYTES and self._head_size() > MAX_HEAD_BYTES:
            raise ValueError("the head is too large")
        self._buffered, self._in_body = 0, True
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._buffered = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._buffered, self._in_body = 0, False
        self._last_request_at = time.monotonic()
        super().on_message_complete()

    def _head_size(self) -> int:
        return len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)

    def _close_if_stalled(self) -> None:
        left = self._last_request_at + REQUEST_SECONDS - time.monotonic()
        if left > 0:
            self._watchdog = self.loop.call_later(left, self._close_if_stalled)
        else:
            self.transport.abort()
