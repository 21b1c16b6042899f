"""Reaching NATS, and making the streams and consumers that are missing."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import nats
from nats.errors import Error as NatsError
from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy, StreamConfig
from nats.js.errors import NotFoundError

from rota.problems import CannotStart
from rota.settings import Settings
from rota_contracts import STREAMS, Event

BUS_ERRORS = (NatsError, OSError, TimeoutError)
_CONNECT_SECONDS = 10


def servers(settings: Settings) -> list[str]:
    return [url.strip() for url in settings.nats_url.split(",")]


def hosts(settings: Settings) -> str:
    """Where NATS is, without its password."""
    return ", ".join(urlsplit(url).netloc.rpartition("@")[2] for url in servers(settings))


def tls(settings: Settings) -> ssl.SSLContext | None:
    if settings.nats_ca or settings.nats_url.startswith("tls:"):
        return ssl.create_default_context(cafile=settings.nats_ca)
    return None


async def provision(settings: Settings) -> None:
    """Create each stream that does not exist."""
    async with jetstream(settings) as context:
        await ensure_streams(context, settings)


@asynccontextmanager
async def jetstream(settings: Settings) -> AsyncIterator[JetStreamContext]:
    """A connection for one command. Any fault of the bus is raised as CannotStart."""
    causes: list[Exception] = []

    async def remember(error: Exception) -> None:
        causes.append(error)

    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            client = await nats.connect(
                servers(settings),
                tls=tls(settings),
                user_credentials=settings.nats_credentials,
                error_cb=remember,
                max_reconnect_attempts=3,
                reconnect_time_wait=1,
            )
        async with client:
            yield client.jetstream()
    except BUS_ERRORS as error:
        cause = str(causes[-1] if causes else error) or "no answer"
        raise CannotStart(f"NATS at {hosts(settings)} is unavailable: {cause}") from None


async def ensure_streams(jetstream: JetStreamContext, settings: Settings) -> None:
    """An existing stream keeps its settings, which are the operator's to change."""
    for stream in STREAMS:
        try:
            await jetstream.stream_info(stream.name)
        except NotFoundError:
            config = StreamConfig(
                name=stream.name,
                subjects=list(stream.subjects),
                max_age=stream.keeps.total_seconds(),
                max_bytes=settings.nats_stream_bytes,
                num_replicas=settings.nats_replicas,
            )
            await jetstream.add_stream(config)


def consumer_for(service: str, kind: type[Event], ack: AckPolicy, **more: Any) -> ConsumerConfig:
    name = "-".join(["rota", service, *kind.subject().split(".")[1:3]])
    return ConsumerConfig(
        name=name,
        durable_name=name,
        filter_subject=kind.subject(),
        # What happened before the consumer existed is found by the service's sweep.
        deliver_policy=DeliverPolicy.NEW,
        ack_policy=ack,
        **more,
    )


async def ensure_consumer(jetstream: JetStreamContext, stream: str, config: ConsumerConfig) -> int:
    """Returns how many events the consumer has yet to finish with."""
    assert config.name
    try:
        info = await jetstream.consumer_info(stream, config.name)
    except NotFoundError:
        info = await jetstream.add_consumer(stream, config)
    return (info.num_pending or 0) + (info.num_ack_pending or 0)
