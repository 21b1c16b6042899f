"""A server made with the official MCP SDK, with tools of each effect and some that misbehave."""

import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from starlette.responses import Response

from tests.agents.web import serving


class Shop:
    def __init__(self, **options):
        self.calls = defaultdict(list)
        self.sessions = []
        self.requests = 0
        self.status = None  # Set it to answer every request with that HTTP error.
        self.legacy = False  # Set it to speak only the protocol that has sessions.
        self.released = asyncio.Event()
        server = MCPServer("shop", log_level="CRITICAL")
        for read in (self.lookup, self.dump, self.broken):
            server.add_tool(read, annotations=ToolAnnotations(read_only_hint=True))
        for write in (self.post, self.refund, self.ship):
            server.add_tool(write)
        self.app = server.streamable_http_app(**options)

    async def lookup(self, order: str) -> str:
        """Read an order."""
        self.calls["lookup"].append({"order": order})
        return f"Order {order} holds three teapots."

    async def dump(self, size: int):
        return "x" * size

    async def broken(self) -> str:
        raise RuntimeError("Out of order.")

    async def post(self, to: str, text: str) -> str:
        self.calls["post"].append({"to": to, "text": text})
        return "Posted."

    async def refund(self, order: str) -> str:
        self.calls["refund"].append({"order": order})
        return "Refunded."

    async def ship(self, order: str) -> str:
        """Takes effect at once, and answers only when released."""
        self.calls["ship"].append({"order": order})
        await self.released.wait()
        return "Shipped."

    async def __call__(self, scope, receive, send):
        app = self.app
        if scope["type"] == "http":
            self.requests += 1
            headers = dict(scope["headers"])
            if session := headers.get(b"mcp-session-id"):
                self.sessions.append(session)
            if self.status:
                app = Response(status_code=self.status)
            elif self.legacy and headers.get(b"mcp-method") == b"server/discover":
                app = Response(status_code=400)
        await app(scope, receive, send)


@asynccontextmanager
async def open_shop(**options):
    shop = Shop(**options)
    async with serving(shop, lifespan="on") as url:
        shop.url = url + "/mcp"
        yield shop
        shop.released.set()
