"""The MCP endpoint: with a member's token, any assistant can read routines and propose changes."""

import asyncio
from importlib import import_module

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from rota.service import Service
from rota_api import callers


class Endpoint:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._service.db.begin() as tx:
            caller = await callers.of_token(tx, Request(scope))
        # The SDK takes a second to import, and most installations never need it.
        server = await asyncio.to_thread(import_module, f"{__name__}.server")
        await server.answer(self._service, caller, scope, receive, send)
