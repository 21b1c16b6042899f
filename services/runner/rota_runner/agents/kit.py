"""The clients that all of a runner's runs share."""

import asyncio
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from rota.callbacks import ANSWER_BYTES
from rota.service import Service
from rota.tools.importing import imported
from rota.tools.servers import ToolServers

if TYPE_CHECKING:
    from rota_runner.agents.asking import Models

PAGE_BYTES = 5 * 2**20
PAGE_SECONDS = 30
# An endpoint may take all of a run's time, and a run keeps its own clock.
_LONGEST_RUN = 7200

_kits: dict[Service, Kit] = {}


class Kit:
    def __init__(self, service: Service) -> None:
        egress = self._egress = service.egress
        self.tools = ToolServers(egress)
        self.pages = egress.client(timeout=PAGE_SECONDS, max_bytes=PAGE_BYTES)
        self.public_pages = egress.public_only().client(timeout=PAGE_SECONDS, max_bytes=PAGE_BYTES)
        self.endpoints = egress.client(timeout=_LONGEST_RUN, max_bytes=ANSWER_BYTES)
        self._models: Models | None = None

    async def models(self) -> Models:
        asking = await imported("rota_runner.agents.asking")
        self._models = self._models or asking.Models(self._egress)
        return self._models

    async def aclose(self) -> None:
        async with AsyncExitStack() as stack:
            for each in (self.tools, self.pages, self.public_pages, self.endpoints, self._models):
                if each is not None:
                    stack.push_async_callback(each.aclose)


def kit_of(service: Service) -> Kit:
    if service not in _kits:
        _kits[service] = Kit(service)
        service.spawn(_close_at_the_end(service))
    return _kits[service]


async def _close_at_the_end(service: Service) -> None:
    try:
        await asyncio.Future()
    finally:
        await _kits.pop(service).aclose()
