import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import nats
import pytest

import rota_contracts
from rota import outbox
from rota.bus import bus, dead_letters, provision
from rota.db import Unavailable
from rota_contracts import RoutineChanged
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(bus, "RETRY_SECONDS", (0.01, 0.01))


@pytest.fixture
async def jetstream(world):
    await provision(world.settings)
    async with await nats.connect(world.settings.nats_url) as client:
        yield client.jetstream()


@asynccontextmanager
async def subscribed(world, jetstream, handler):
    async with world.service("scheduler", lease_seconds=1).running() as service:
        service.bus.subscribe(RoutineChanged, handler)
        working = asyncio.create_task(service.work())
        await until(lambda: jetstream.consumers_info("ROTA_EVENTS"))
        yield service
        service.stopping.set()
        await working


async def test_the_relay_publishes_what_a_dead_process_left(world, jetstream):
    heard = []

    async def hear(event):
        heard.append(event)

    async with subscribed(world, jetstream, hear):
        routine = await world.routine()  # Through a pool that has no publisher.
        await until(lambda: heard)

    assert heard[0].data.routine_id == routine.id
    assert await world.rows("outbox") == []
    message = await jetstream.get_msg("ROTA_EVENTS", 1)
    assert message.subject == f"rota.routine.changed.{world.account.id}"
    assert message.headers["Nats-Msg-Id"] == rota_contracts.parse(message.data).id


async def test_a_lost_stream_is_made_again_and_the_log_republished(world, jetstream):
    heard, began = [], datetime.now(UTC)

    async def hear(event):
        heard.append(event.id)

    async def is_back():
        names = [stream.config.name for stream in await jetstream.streams_info()]
        return "ROTA_EVENTS" in names and await jetstream.consumers_info("ROTA_EVENTS")

    async with subscribed(world, jetstream, hear) as service:
        await world.routine()
        await until(lambda: heard)
        await jetstream.delete_stream("ROTA_EVENTS")
        await until(is_back)

        assert await outbox.republish(service.db, service.bus, began) == 1
        await until(lambda: len(heard) > 1)

    assert len(set(heard)) == 1


async def test_a_poison_event_is_set_aside_and_can_be_retried(world, jetstream):
    heard, is_mended = [], False

    async def hear(event):
        if event.data.routine_name == "Poison" and not is_mended:
            raise KeyError("a bug")
        heard.append(event.data.routine_name)

    async def letters():
        return len(found := await world.rows("dead_letters")) == 2 and found

    async with subscribed(world, jetstream, hear) as service:
        await jetstream.publish(RoutineChanged.subject("someone"), b"\xff not an event")
        await world.routine(name="Poison")
        await world.routine(name="Sound")
        _, poison = await until(letters)
        assert await until(lambda: heard) == ["Sound"]

        is_mended = True
        assert await service.bus.publish([dead_letters.again(poison)])
        await until(lambda: heard == ["Sound", "Poison"])


async def test_an_outage_never_counts_as_a_try(world, jetstream):
    tries = []

    async def hear(event):
        tries.append(event.id)
        if len(tries) < 8:
            raise Unavailable

    async with subscribed(world, jetstream, hear):
        await world.routine()
        await until(lambda: len(tries) == 8)

    assert await world.rows("dead_letters") == []
