"""Serving an ASGI application until the service stops."""

import asyncio
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn

from rota.problems import CannotStart

_GRACE_SECONDS = 5


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The service handles them.

    async def main_loop(self) -> None:
        await self.stopping.wait()  # In place of uvicorn's ten ticks a second.

    stopping: asyncio.Event


def bind(host: str, port: int) -> socket.socket:
    """Replicas on one machine share the port, and the kernel spreads connections over them."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, reuse_port=True, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise CannotStart(f"Cannot listen on {host}:{port}: {cause}.") from None


async def serve(app: Any, listener: socket.socket, stopping: asyncio.Event, **options: Any) -> None:
    """Requests in hand get a few seconds to finish. `options` are uvicorn's."""
    defaults: dict[str, Any] = {
        "http": "httptools",
        "ws": "none",
        "lifespan": "off",
        "log_config": None,
        "access_log": False,  # A webhook's path is its secret.
        "server_header": False,
        "date_header": False,
        "proxy_headers": False,
        "timeout_keep_alive": 75,  # Longer than a proxy's usual minute, so it closes first.
        "timeout_graceful_shutdown": _GRACE_SECONDS,
        "backlog": 2048,
    }
    server = _Server(uvicorn.Config(app, **defaults | options))
    server.stopping = stopping
    await server.serve([listener])
