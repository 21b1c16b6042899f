"""The admin port: liveness, readiness and metrics."""

from collections.abc import Awaitable, Callable
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

_TEXT = "text/plain; charset=utf-8"


def application(faults: Callable[[], Awaitable[list[str]]]) -> Callable[..., Awaitable[None]]:
    """`faults` says what keeps the service from doing its work."""

    async def answer(path: str) -> tuple[int, str, bytes]:
        if path == "/healthz":
            return 200, _TEXT, b"ok\n"
        if path == "/readyz":
            found = await faults()
            return 503 if found else 200, _TEXT, "\n".join([*(found or ["ready"]), ""]).encode()
        if path == "/metrics":
            return 200, CONTENT_TYPE_PLAIN_0_0_4, generate_latest()
        return 404, _TEXT, b"Try /healthz, /readyz or /metrics.\n"

    async def app(scope: Any, _receive: Any, send: Any) -> None:
        status, kind, body = await answer(scope["path"])
        headers = [(b"content-type", kind.encode()), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    return app
