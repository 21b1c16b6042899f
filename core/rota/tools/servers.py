"""A process's clients, MCP sessions and tool lists, reused from run to run where that is safe."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING, Any

from rota.egress import Egress
from rota.tools import http
from rota.tools.importing import imported
from rota.tools.results import shortened, without_secrets
from rota.tools.tool import CALL_SECONDS, Answer, Tool, ToolSource, fault_in

if TYPE_CHECKING:
    from rota.tools.mcp import Session

# How long a server's new tool, or changed read-only mark, can go unnoticed.
LIST_SECONDS = 30.0
# Longer than any call, so a session is never closed under one.
IDLE_SECONDS = 600.0


@dataclass
class _Server:
    session: Session | None = None
    has_state: bool = False
    tools: list[Tool] = field(default_factory=list)
    fresh_until: float = 0.0
    used_at: float = 0.0
    listing: asyncio.Task[list[Tool]] | None = None


class ToolServers:
    """Listing and calling raise NotSent, CredentialRefused or InDoubt, and retry nothing."""

    def __init__(self, egress: Egress) -> None:
        self._egress = egress
        self._http = egress.client(timeout=CALL_SECONDS)
        self._servers: dict[ToolSource, _Server] = {}
        self._own: dict[Hashable, dict[ToolSource, Session]] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._sdk: Any = None

    async def list_tools(self, source: ToolSource) -> list[Tool]:
        if source.kind == "http":
            return http.list_tools(source)
        server = self._server(source)
        if monotonic() < server.fresh_until:
            return server.tools
        # Runs that start together share one request, which outlives any that is stopped.
        if server.listing is None or server.listing.done():
            server.listing = asyncio.create_task(self._list(source, server))
            server.listing.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(server.listing)

    async def call(
        self,
        source: ToolSource,
        tool: Tool,
        arguments: dict[str, Any],
        *,
        caller: Hashable,
        hops: int = 1,
    ) -> Answer:
        """Call a listed tool. `release` the caller when it has made its last call."""
        if fault := fault_in(arguments, tool.parameters):
            return Answer(fault, failed=True)
        if source.kind == "http":
            answer = await http.call(self._http, source, tool.remote_name, arguments, hops)
        else:
            session = await self._session_for(caller, source)
            answer = await session.call(tool.remote_name, arguments)
        return Answer(shortened(without_secrets(answer.text, source.secrets)), answer.failed)

    def release(self, caller: Hashable) -> None:
        for session in self._own.pop(caller, {}).values():
            self._close(session)

    async def aclose(self) -> None:
        for caller in list(self._own):
            self.release(caller)
        while self._servers:
            self._close(self._servers.popitem()[1].session)
        await asyncio.gather(self._http.aclose(), *self._closing, return_exceptions=True)

    async def _list(self, source: ToolSource, server: _Server) -> list[Tool]:
        self._sdk = await imported("rota.tools.mcp")
        session = server.session = self._live(server.session, source)
        try:
            server.tools = await session.list_tools()
        finally:
            if session.has_state:
                self._close(session)  # Nothing else uses it, and a server forgets idle sessions.
        server.has_state, server.fresh_until = session.has_state, monotonic() + LIST_SECONDS
        return server.tools

    async def _session_for(self, caller: Hashable, source: ToolSource) -> Session:
        server = self._server(source)
        if not server.fresh_until:
            await self.list_tools(source)
        if not server.has_state:
            server.session = self._live(server.session, source)
            return server.session
        # Such a server may remember one call in the next, so no two runs share a session.
        own = self._own.setdefault(caller, {})
        own[source] = self._live(own.get(source), source)
        return own[source]

    def _server(self, source: ToolSource) -> _Server:
        now = monotonic()
        server = self._servers.pop(source, None) or _Server()
        server.used_at = now
        self._servers[source] = server
        while self._servers[oldest := next(iter(self._servers))].used_at < now - IDLE_SECONDS:
            self._close(self._servers.pop(oldest).session)
        return server

    def _live(self, session: Session | None, source: ToolSource) -> Session:
        if session is not None and not session.ended:
            return session
        client = self._egress.client2(timeout=CALL_SECONDS + 5, headers=dict(source.headers))
        opened: Session = self._sdk.Session(source, client)
        return opened

    def _close(self, session: Session | None) -> None:
        if session is not None:
            self._closing.add(keeper := session.close())
            keeper.add_done_callback(self._closing.discard)
