"""HTTP connections for uvicorn, parsed by httptools.

uvicorn's own protocol buffers a head of any size, waits for ever for a slow client, and drops
the body of a request that offers an upgrade. It also costs twice the CPU of this one.
"""

import asyncio
import re
import time
from collections import deque
from typing import Any, cast
from urllib.parse import unquote

import httptools
from uvicorn import Config
from uvicorn.server import ServerState

from rota_ingress.exchanges import Exchange

MAX_CONNECTIONS = 4096
MAX_HEAD_BYTES = 64 * 1024
MAX_PIPELINED = 64
# To send a request, and between two. Longer than a proxy's usual minute, so that it closes first.
PATIENCE_SECONDS = 75.0

_UPGRADE = re.compile(rb"\r\nupgrade:[^\r]*", re.IGNORECASE)
_BAD_REQUEST = (
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n"
    b"This is not a plain HTTP/1.1 request, or its URL and headers are over %d bytes.\n"
) % MAX_HEAD_BYTES


class Connection(asyncio.Protocol):
    def __init__(self, config: Config, server_state: ServerState, **_: Any) -> None:
        self._app = config.loaded_app
        self._open = cast("set[Connection]", server_state.connections)
        self._tasks = server_state.tasks
        self._parser = httptools.HttpRequestParser(self)
        self._parser.set_dangerous_leniencies(lenient_data_after_close=True)
        self._url = b""
        self._headers: list[tuple[bytes, bytes]] = []
        # Bytes that the parser holds of an unfinished head, or of trailers.
        self._buffered = 0
        self._incoming: Exchange | None = None
        self._exchanges: deque[Exchange] = deque()
        self._arrival: asyncio.Future[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._loop = asyncio.get_running_loop()
        self._request_began = time.monotonic()
        self._watchdog = self._loop.call_later(PATIENCE_SECONDS, self._close_if_stalled)
        self._open.add(self)
        task = self._loop.create_task(self._answer_in_turn())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if len(self._open) > MAX_CONNECTIONS:
            self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._open.discard(self)
        self._watchdog.cancel()
        del self._parser  # It refers back here, so buffers would stay until a collection.
        self._wake()
        if self._exchanges:
            self._exchanges[0].wake()

    def pause_writing(self) -> None:
        self._transport.abort()  # Answers are small, so this client reads none of them.

    def shutdown(self) -> None:
        """uvicorn is stopping. A request in hand is still answered."""
        if self._exchanges:
            self._exchanges[0].keep_alive = False
        else:
            self._transport.close()

    def data_received(self, data: bytes) -> None:
        # Java's client and `curl --http2` offer an upgrade, on which the parser skips the body.
        if not self._incoming and data.find(b"h2c", 0, end := data.find(b"\r\n\r\n")) > 0:
            data = _UPGRADE.sub(b"", data[:end]) + data[end:]
        self._buffered += len(data)
        try:
            self._parser.feed_data(data)
            is_sound = self._buffered <= MAX_HEAD_BYTES
        except httptools.HttpParserError:
            is_sound = False
        if not is_sound:
            self._transport.write(_BAD_REQUEST)
            self._transport.close()

    # The parser calls the next six, and turns what they raise into its own error.

    def on_message_begin(self) -> None:
        self._url, self._headers, self._request_began = b"", [], time.monotonic()

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.lower(), value.rstrip(b" \t")))

    def on_headers_complete(self) -> None:
        parser, headers, url = self._parser, self._headers, httptools.parse_url(self._url)
        if parser.should_upgrade() or (self._buffered > MAX_HEAD_BYTES and self._is_too_large()):
            raise ValueError
        scope = {
            "type": "http",
            "method": parser.get_method().decode(),
            "path": unquote(url.path),
            "query_string": url.query or b"",
            "headers": headers,
        }
        keep_alive = parser.should_keep_alive() and parser.get_http_version() == "1.1"
        exchange = self._incoming = Exchange(self._transport, scope, keep_alive)
        exchange.awaits_continue = dict(headers).get(b"expect", b"").lower() == b"100-continue"
        self._buffered, self._headers = 0, []  # Trailers are not taken for headers.
        if self._exchanges:
            self._transport.pause_reading()
        if len(self._exchanges) >= MAX_PIPELINED:
            raise ValueError
        self._exchanges.append(exchange)
        self._wake()

    def on_body(self, body: bytes) -> None:
        assert self._incoming
        self._buffered = 0
        self._incoming.feed(body)

    def on_message_complete(self) -> None:
        assert self._incoming
        self._incoming.is_complete = True
        self._incoming.wake()
        self._buffered, self._incoming = 0, None

    async def _answer_in_turn(self) -> None:
        transport = self._transport
        try:
            while not transport.is_closing():
                if not self._exchanges:
                    transport.resume_reading()
                    self._arrival = self._loop.create_future()
                    await self._arrival
                    continue
                exchange = self._exchanges[0]
                await self._app(exchange.scope, exchange.receive, exchange.send)
                # Closing with a body unread would reset the connection, and lose the answer.
                while not (
                    exchange.is_complete or exchange.awaits_continue or transport.is_closing()
                ):
                    await exchange.wait()
                if not self._exchanges.popleft().keep_alive:
                    return
        finally:
            transport.close()

    def _wake(self) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    def _is_too_large(self) -> bool:
        size = len(self._url) + sum(len(name) + len(value) + 4 for name, value in self._headers)
        return size > MAX_HEAD_BYTES

    def _close_if_stalled(self) -> None:
        left = self._request_began + PATIENCE_SECONDS - time.monotonic()
        if left > 0:
            self._watchdog = self._loop.call_later(left, self._close_if_stalled)
        else:
            self._transport.abort()
