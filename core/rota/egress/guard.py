"""Resolve a host once, check what it resolved to, and connect to exactly that."""

import asyncio
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import TYPE_CHECKING, cast

from rota.egress.addresses import AddressNotAllowed, destination, host_of, is_public
from rota.egress.clients import Bounds, guarded_client

if TYPE_CHECKING:
    import httpx
    import httpx2

SECONDS = 30.0
MAX_BYTES = 10 * 2**20
# Saving waits no longer for DNS than this. Every connection is checked again anyway.
CHECK_SECONDS = 2.0


def look_up(host: str) -> list[str]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "Not a valid host name") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class Egress:
    """Lets Rota reach public addresses and the ranges in `allow`, and nothing else."""

    def __init__(
        self,
        allow: Sequence[IPv4Network | IPv6Network] = (),
        resolver: Callable[[str], list[str]] = look_up,
    ) -> None:
        self._allow = tuple(allow)
        self._resolver = resolver

    def public_only(self) -> Egress:
        """The guard for a URL that a model chose, rather than a member."""
        return Egress((), self._resolver)

    def permits(self, address: str) -> bool:
        target = destination(ip_address(address))
        return is_public(target) or any(target in network for network in self._allow)

    def resolve_sync(self, host: str) -> list[str]:
        """The addresses of `host` that may be reached. Raises OSError if it does not resolve."""
        addresses = [host] if _is_literal(host) else self._resolver(host)
        if permitted := [address for address in addresses if self.permits(address)]:
            return permitted
        raise AddressNotAllowed(host)

    async def resolve(self, host: str) -> list[str]:
        if _is_literal(host):
            return self.resolve_sync(host)
        return await asyncio.to_thread(self.resolve_sync, host)

    async def check_host(self, host: str) -> None:
        """Refuse a host as it is saved. One that does not resolve just now passes."""
        with suppress(OSError):
            await asyncio.wait_for(self.resolve(host), CHECK_SECONDS)

    async def check_url(self, url: str) -> None:
        """Refuse a URL as it is saved, with InvalidUrl or AddressNotAllowed."""
        await self.check_host(host_of(url))

    def connect_sync(self, host: str, port: int, timeout: float = SECONDS) -> socket.socket:
        """A plain socket to a checked address. For TLS, wrap it with `server_hostname=host`."""
        *others, last = self.resolve_sync(host)
        for address in others:
            with suppress(OSError):
                return socket.create_connection((address, port), timeout)
        return socket.create_connection((last, port), timeout)

    async def connect(self, host: str, port: int, timeout: float = SECONDS) -> socket.socket:
        """The same, non-blocking, for asyncio's and aiosmtplib's `sock=`."""
        connected = await asyncio.to_thread(self.connect_sync, host, port, timeout)
        connected.setblocking(False)
        return connected

    def client(
        self,
        *,
        timeout: float = SECONDS,
        max_bytes: int = MAX_BYTES,
        headers: Mapping[str, str] | None = None,
    ) -> httpx.AsyncClient:
        """A client that keeps no cookies, retries nothing, and follows no redirect or proxy.

        `timeout` bounds each whole exchange, and `max_bytes` each body once decompressed. Besides
        httpx's own errors, a request raises AddressNotAllowed or ResponseTooLarge.
        """
        bounds = Bounds(self.resolve, timeout, max_bytes)
        return cast("httpx.AsyncClient", guarded_client("httpx", bounds, headers))

    def client2(
        self,
        *,
        timeout: float = SECONDS,
        max_bytes: int = MAX_BYTES,
        headers: Mapping[str, str] | None = None,
    ) -> httpx2.AsyncClient:
        """The same for httpx2, which the model SDKs, mcp and Authlib use."""
        bounds = Bounds(self.resolve, timeout, max_bytes)
        return cast("httpx2.AsyncClient", guarded_client("httpx2", bounds, headers))


def _is_literal(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
