"""One session with an MCP server, over streamable HTTP. It never sends a call twice."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextvars import Context, ContextVar
from typing import Any

import httpx2
from mcp import types
from mcp.client.client import Client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared import _otel
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from opentelemetry.trace import NoOpTracer

from rota.egress import AddressNotAllowed, ResponseTooLarge
from rota.tools.http import too_large
from rota.tools.results import shortened
from rota.tools.tool import (
    CALL_SECONDS,
    Answer,
    CredentialRefused,
    InDoubt,
    NotSent,
    Tool,
    ToolSource,
    ToolTrouble,
)

OPEN_SECONDS = 20.0
MAX_TOOLS = 500
DESCRIPTION_CHARACTERS = 4000
# Errors by which a server says that it never started on the call.
_REJECTED = (types.METHOD_NOT_FOUND, types.INVALID_PARAMS)

# The SDK logs URLs and whole messages, and its spans quote a server's errors, which can echo a
# secret. What goes wrong is reported on the run instead.
logging.getLogger("mcp").setLevel(logging.CRITICAL)
_otel._tracer = NoOpTracer()
# The SDK hides HTTP statuses, but sends each request in its caller's context.
_statuses: ContextVar[list[int]] = ContextVar("statuses")


class Session:
    """The SDK's client must be entered and left by one task, so a task of its own keeps it."""

    def __init__(self, source: ToolSource, http: httpx2.AsyncClient) -> None:
        self.source = source
        self.has_state = False
        self._http = http
        self._http.event_hooks["response"].append(self._note)
        self._client: Client | None = None
        self._trouble: ToolTrouble = self._unreachable()
        self._settled, self._closing = asyncio.Event(), asyncio.Event()
        self._calls: set[asyncio.Future[None]] = set()
        self._keeper = asyncio.create_task(self._keep(), context=Context())

    @property
    def ended(self) -> bool:
        return self._closing.is_set()

    async def list_tools(self) -> list[Tool]:
        async def pages(client: Client) -> list[types.Tool]:
            page = await client.list_tools()
            found = list(page.tools)
            while page.next_cursor and page.tools and len(found) < MAX_TOOLS:
                page = await client.list_tools(cursor=page.next_cursor)
                found += page.tools
            return found[:MAX_TOOLS]

        try:
            listed = await self._ask(pages, OPEN_SECONDS)
        except MCPError, ResponseTooLarge:
            raise NotSent(f"{self.source.name} did not list its tools.") from None
        return [
            self.source.tool(
                tool.name,
                shortened(tool.description or "", DESCRIPTION_CHARACTERS),
                tool.input_schema,
                read=bool(tool.annotations and tool.annotations.read_only_hint),
            )
            for tool in listed
        ]

    async def call(self, name: str, arguments: dict[str, Any]) -> Answer:
        try:
            result = await self._ask(lambda client: client.call_tool(name, arguments), CALL_SECONDS)
        except ResponseTooLarge as error:
            return too_large(error)
        except MCPError as error:
            return Answer(error.message, failed=True)
        parts = [_text_of(block) for block in result.content]
        if not parts and result.structured_content is not None:
            parts = [json.dumps(result.structured_content, ensure_ascii=False)]
        return Answer("\n".join(parts), failed=result.is_error)

    def close(self) -> asyncio.Task[None]:
        self._closing.set()
        if self._client is None:
            self._keeper.cancel()
        return self._keeper

    async def _ask[T](self, request: Callable[[Client], Awaitable[T]], seconds: float) -> T:
        await self._settled.wait()
        if self._client is None or self.ended:
            raise self._trouble
        name, statuses = self.source.name, list[int]()
        token = _statuses.set(statuses)
        self._calls.add(answered := asyncio.Future[None]())
        try:
            async with asyncio.timeout(seconds):
                return await request(self._client)
        except TimeoutError:
            raise InDoubt(f"{name} did not answer within {seconds:.0f} seconds.") from None
        except Exception as error:
            status, cause = statuses[-1] if statuses else 0, error.__cause__
            if isinstance(cause, ResponseTooLarge):
                raise cause from None
            if status == 401:
                raise CredentialRefused(self.source.name) from None
            if not statuses and isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise self._unreachable() from None
            if isinstance(error, MCPError) and error.code in _REJECTED and status != 404:
                raise
            if 300 <= status < 500:
                if status in (400, 404):
                    self.close()  # The server forgot the session, or now speaks another version.
                raise NotSent(f"{name} refused the call with HTTP {status}.") from None
            if _is_the_servers_word(error) and status == 200:
                raise
            raise InDoubt(f"{name} gave no readable answer.") from None
        finally:
            _statuses.reset(token)
            self._calls.remove(answered)
            answered.set_result(None)

    async def _keep(self) -> None:
        statuses: list[int] = []
        _statuses.set(statuses)
        transport = streamable_http_client(
            self.source.url,
            http_client=self._http,
            max_sse_event_size=None,
            keep_open_on_network_error=True,
        )
        client = Client(transport, validate_tool_results=False, cache=None)
        try:
            async with self._http, asyncio.timeout(OPEN_SECONDS) as limit, client:
                limit.reschedule(None)
                self._client = client
                self._settled.set()
                await self._closing.wait()
                if self._calls:  # Cutting off another run's write would leave it in doubt.
                    await asyncio.wait(self._calls)
                limit.reschedule(asyncio.get_running_loop().time() + OPEN_SECONDS)
        except* AddressNotAllowed as refusals:
            self._trouble = NotSent(str(refusals.exceptions[0]))
        except* Exception:
            if {401, 403} & set(statuses):
                self._trouble = CredentialRefused(self.source.name)
            elif statuses:
                self._trouble = NotSent(
                    f"{self.source.name} answered HTTP {statuses[-1]}, but not as an MCP server "
                    "does. Check its URL."
                )
        finally:
            self._closing.set()
            self._settled.set()

    async def _note(self, response: httpx2.Response) -> None:
        self.has_state |= MCP_SESSION_ID in response.headers
        if response.request.method == "POST":
            _statuses.get([]).append(response.status_code)

    def _unreachable(self) -> NotSent:
        return NotSent(f"{self.source.name} could not be reached. Check its address.")


def _is_the_servers_word(error: Exception) -> bool:
    """False for the errors that the SDK makes up when an answer is missing or unreadable."""
    made_up = (types.PARSE_ERROR, types.INVALID_REQUEST, types.CONNECTION_CLOSED)
    return (
        isinstance(error, MCPError)
        and not isinstance(error, ConnectionClosedError)
        and error.code not in made_up
    )


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[Content of type {block.type}, which cannot be shown.]"
