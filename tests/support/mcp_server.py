"""An MCP server on the official SDK, over streamable HTTP, with the tools that a test gives it."""

import functools
import threading

import pytest
import uvicorn

from rota_cli.embedded.ports import HOST, free_port
from tests.support.waiting import eventually


class McpServer:
    def __init__(self):
        from mcp.server.mcpserver import MCPServer

        self.calls = []  # (tool, arguments), from the moment that each arrives.
        self.headers = []  # Of each HTTP request, by lower-case name.
        self.sdk = MCPServer("test", log_level="CRITICAL")
        self._released = threading.Event()
        self._released.set()
        self._port = free_port()
        self.url = f"http://{HOST}:{self._port}/mcp"

    def tool(self, function=None, *, read_only=False):
        """Offer a plain function: `@server.tool` or `@server.tool(read_only=True)`."""
        from mcp.types import ToolAnnotations

        if function is None:
            return functools.partial(self.tool, read_only=read_only)

        @functools.wraps(function)
        def recorded(**arguments):
            self.calls.append((function.__name__, arguments))
            self._released.wait()
            return function(**arguments)

        hints = ToolAnnotations(read_only_hint=True) if read_only else None
        self.sdk.add_tool(recorded, annotations=hints)
        return function

    def calls_to(self, tool):
        return [arguments for name, arguments in self.calls if name == tool]

    def hold(self):
        """Record calls, but leave them unanswered until `release`."""
        self._released.clear()

    def release(self):
        self._released.set()

    def connection(self, name="shop", **more):
        return {"kind": "mcp", "name": name, "url": self.url, **more}

    def start(self):
        app = self.sdk.streamable_http_app()

        async def noting_headers(scope, receive, send):
            if scope["type"] == "http":
                self.headers.append({k.decode(): v.decode() for k, v in scope["headers"]})
            await app(scope, receive, send)

        quiet = {"log_config": None, "log_level": "critical", "timeout_graceful_shutdown": 0.2}
        self._server = uvicorn.Server(uvicorn.Config(noting_headers, HOST, self._port, **quiet))
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started, "the MCP server to listen")

    def stop(self):
        self.release()
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


@pytest.fixture
def mcp_server():
    """With no tools yet."""
    with McpServer() as server:
        yield server


@pytest.fixture
def shop(mcp_server):
    """With a read (`lookup`) and two writes (`post`, `refund`)."""

    @mcp_server.tool(read_only=True)
    def lookup(order: str) -> str:
        """Look an order up."""
        return f"Order {order}: two lamps, paid."

    @mcp_server.tool
    def post(to: str, text: str) -> str:
        """Write to a customer."""
        return f"Sent to {to}."

    @mcp_server.tool
    def refund(order: str) -> str:
        """Refund an order in full."""
        return f"Order {order} is refunded."

    return mcp_server
