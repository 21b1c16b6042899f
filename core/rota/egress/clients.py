"""Guarded HTTP clients. httpx and httpx2 are twins that share no types, so one code serves both."""

import asyncio
import logging
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib import import_module
from typing import Any

from rota.egress.tls import tls_context

CONNECT_SECONDS = 10.0
IDLE_CONNECTIONS = 100
# Under the 5 s after which common servers close one, so a write rarely meets a dying connection.
IDLE_SECONDS = 4.0
_CORES = {"httpx": "httpcore", "httpx2": "httpcore2"}


class ResponseTooLarge(Exception):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"The answer is larger than {max_bytes:,} bytes.")


@dataclass(frozen=True)
class Bounds:
    resolve: Callable[[str], Awaitable[list[str]]]
    seconds: float
    max_bytes: int


def guarded_client(library: str, bounds: Bounds, headers: Mapping[str, str] | None) -> Any:
    lib = import_module(library)
    # At INFO it logs every URL, and a Slack or webhook URL is a secret.
    logging.getLogger(library).setLevel(logging.WARNING)
    limits = lib.Limits(
        max_connections=None,
        max_keepalive_connections=IDLE_CONNECTIONS,
        keepalive_expiry=IDLE_SECONDS,
    )
    inner = lib.AsyncHTTPTransport(verify=tls_context(), trust_env=False, limits=limits)
    # The transport offers no argument for this. Checking where the socket is opened covers
    # redirects, and leaves the Host header, SNI and certificate check on the name.
    inner._pool._network_backend = _CheckedBackend(import_module(_CORES[library]), bounds)
    return lib.AsyncClient(
        transport=_bounded_transport(library)(inner, bounds),
        trust_env=False,
        timeout=lib.Timeout(None, connect=min(bounds.seconds, CONNECT_SECONDS)),
        headers={"User-Agent": "Rota", "Accept-Encoding": "gzip", **(headers or {})},
        # A client is shared between accounts.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


class _CheckedBackend:
    def __init__(self, core: Any, bounds: Bounds) -> None:
        self._core, self._resolve, self._sockets = core, bounds.resolve, core.AnyIOBackend()

    async def connect_tcp(self, host: str, port: int, **options: Any) -> Any:
        if not 0 < port < 2**16:  # A redirect can name any number, and sockets wrap it or overflow.
            raise self._core.ConnectError(f"There is no port {port}.")
        try:
            *others, last = await self._resolve(host)
        except OSError as error:
            raise self._core.ConnectError(f"The host {host} was not found.") from error
        for address in others:
            with suppress(self._core.ConnectError, self._core.ConnectTimeout):
                return await self._sockets.connect_tcp(address, port, **options)
        return await self._sockets.connect_tcp(last, port, **options)


@cache
def _bounded_transport(library: str) -> Any:
    lib: Any = import_module(library)

    async def before[T](deadline: float, step: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout_at(deadline):
                return await step
        except TimeoutError:
            raise lib.ReadTimeout("No complete answer came in time.") from None

    class TooLarge(ResponseTooLarge, lib.RequestError):  # type: ignore[misc]
        """As the library's own kind of error it fails one request, not a whole MCP session."""

    class Body(lib.AsyncByteStream):  # type: ignore[misc]
        """Decompresses here, as the library would inflate a small bomb before it was counted."""

        def __init__(self, raw: Any, encoding: str, deadline: float, max_bytes: int) -> None:
            self.raw, self.encoding = raw, encoding
            self.deadline, self.max_bytes = deadline, max_bytes

        async def __aiter__(self) -> AsyncIterator[bytes]:
            inflate = _Inflater() if self.encoding not in ("", "identity") else None
            chunks, room = aiter(self.raw), self.max_bytes
            try:
                while (chunk := await before(self.deadline, anext(chunks, None))) is not None:
                    chunk = inflate(chunk, room + 1) if inflate else chunk
                    if (room := room - len(chunk)) < 0:
                        raise TooLarge(self.max_bytes)
                    yield chunk
                if inflate:
                    inflate.finish()
            except zlib.error:
                raise lib.DecodingError("The answer's compression cannot be read.") from None
            finally:
                await chunks.aclose()

        async def aclose(self) -> None:
            await self.raw.aclose()

    class Transport(lib.AsyncBaseTransport):  # type: ignore[misc]
        def __init__(self, inner: Any, bounds: Bounds) -> None:
            self.inner, self.bounds = inner, bounds

        async def handle_async_request(self, request: Any) -> Any:
            deadline = asyncio.get_running_loop().time() + self.bounds.seconds
            response = await before(deadline, self.inner.handle_async_request(request))
            encoding = response.headers.pop("content-encoding", "").strip().lower()
            response.stream = Body(response.stream, encoding, deadline, self.bounds.max_bytes)
            return response

        async def aclose(self) -> None:
            await self.inner.aclose()

    return Transport


class _Inflater:
    """Reads gzip, of one member or several, and zlib."""

    def __init__(self) -> None:
        self._member: Any = None

    def __call__(self, data: bytes, at_most: int) -> bytes:
        inflated = bytearray()
        while data and len(inflated) < at_most:
            if self._member is None or self._member.eof:
                self._member = zlib.decompressobj(zlib.MAX_WBITS | 32)
            inflated += self._member.decompress(data, at_most - len(inflated))
            data = self._member.unused_data
        return bytes(inflated)

    def finish(self) -> None:
        if self._member is not None and not self._member.eof:
            raise zlib.error("cut short")
