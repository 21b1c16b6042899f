"""A small HTTP server on loopback whose answers a test scripts."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from ipaddress import ip_network

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

LOOPBACK = [ip_network("127.0.0.1/32")]


@dataclass
class Seen:
    method: str
    path: str
    query: str
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Site:
    """`answer(seen)` may be async, and gives a Response or something to send as JSON."""

    answer: object = lambda seen: Response("Hello.")
    seen: list = field(default_factory=list)
    url: str = ""

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        path, query = scope["raw_path"].decode(), request.url.query
        seen = Seen(request.method, path, query, dict(request.headers), await request.body())
        self.seen.append(seen)
        answer = self.answer(seen)
        if asyncio.iscoroutine(answer):
            answer = await answer
        response = answer if isinstance(answer, Response) else JSONResponse(answer)
        await response(scope, receive, send)


@asynccontextmanager
async def serving(app, lifespan="off", port=0):
    """Serve an ASGI app on this event loop, and yield its URL."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            app, lifespan=lifespan, log_config=None, log_level="critical", interface="asgi3"
        )
        config.timeout_graceful_shutdown = 0.01
        config.load()
        server = uvicorn.Server(config)
        server.lifespan = config.lifespan_class(config)
        await server.startup([listener])
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            await server.shutdown()


@asynccontextmanager
async def open_site(site=None):
    site = site or Site()
    async with serving(site) as site.url:
        yield site
