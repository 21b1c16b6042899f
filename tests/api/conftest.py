"""The API in this process, on a real database and bus, with no other service."""

import asyncio

import httpx
import pytest
from pydantic import SecretStr

from rota import listening
from rota_api.http.application import application
from tests.api.team import OPERATOR, Team
from tests.support.waiting import until


@pytest.fixture
async def service(world):
    async with world.service("api", operator_token=[SecretStr(OPERATOR)]).running() as running:
        yield running


@pytest.fixture
async def team(world, service):
    transport = httpx.ASGITransport(application(service))
    async with httpx.AsyncClient(transport=transport, base_url="http://rota.test") as http:
        yield await Team(world, http).gather()


@pytest.fixture
async def url(service):
    """For what needs a socket or the bus."""
    listener = listening.bind("127.0.0.1", 0)
    service.spawn(service.work())
    serving = asyncio.create_task(listening.serve(application(service), listener, service.stopping))

    async def is_connected():
        return service.bus.is_connected

    await until(is_connected, "the bus")
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    service.stopping.set()
    await serving
