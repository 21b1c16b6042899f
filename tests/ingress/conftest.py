import asyncio
from contextlib import AsyncExitStack

import httpx
import pytest

from rota_cli.embedded.ports import free_port
from rota_ingress.main import serve


class Replica:
    """The ingress service on a port of its own."""

    def __init__(self, service, http):
        self.service, self.http, self.port = service, http, service.settings.port

    def path(self, routine):
        return "/hooks/" + self.service.db.secrets.open(routine.webhook_token)

    async def post(self, routine, body=None, key=None, headers=None, **request):
        headers = (headers or {}) | ({"Idempotency-Key": key} if key else {})
        return await self.http.post(self.path(routine), json=body, headers=headers, **request)

    async def exchange(self, *packets):
        """Send bytes as they are, and return all that comes back before the connection closes."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        try:
            writer.writelines(packets)
            return await reader.read()
        except ConnectionResetError:
            return b""
        finally:
            writer.close()


@pytest.fixture
async def start_replica(world):
    async with AsyncExitStack() as held:

        async def start(**settings):
            port = free_port()
            service = world.service("ingress", port=port, lease_seconds=60, **settings)
            await held.enter_async_context(service.running())
            serving = asyncio.create_task(serve(service))
            held.push_async_callback(asyncio.wait, [serving])
            held.callback(service.stopping.set)
            await asyncio.sleep(0)  # Its first step binds the port.
            client = httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=60)
            return Replica(service, await held.enter_async_context(client))

        yield start


@pytest.fixture
async def ingress(start_replica):
    return await start_replica()


@pytest.fixture
async def replicas(start_replica):
    return [await start_replica(), await start_replica()]
