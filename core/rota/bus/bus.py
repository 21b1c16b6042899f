"""A service's link to the bus: connecting in the background, publishing and subscribing."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from faststream import AckPolicy, Context
from faststream.nats import JStream, NatsBroker, PullSub
from faststream.security import BaseSecurity
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api
from prometheus_client import Gauge
from pydantic import ValidationError

from rota.bus import dead_letters, streams
from rota.bus.publishing import Publisher
from rota.bus.streams import BUS_ERRORS
from rota.bus.waking import Waker
from rota.db import Announcement, Database, Unavailable
from rota_contracts import Event

log = logging.getLogger(__name__)

CONSUMER_LAG = Gauge("rota_consumer_lag", "Events that a consumer has yet to handle.", ["consumer"])


# The waits between a poison event's tries.
RETRY_SECONDS = (1.0, 2.0, 5.0)
_FETCH_SECONDS = 5


class Bus:
    """A service works without it, only slower: its sweeps find whatever is owed."""

    def __init__(self, service: str, db: Database) -> None:
        self._service, self._db, self._settings = service, db, db.settings
        context = streams.tls(self._settings)
        self._broker = NatsBroker(
            streams.servers(self._settings),
            security=BaseSecurity(ssl_context=context) if context else None,
            user_credentials=self._settings.nats_credentials,
            name=f"rota-{service}",
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=5,
            error_cb=self._complain,
            graceful_timeout=1,
            logger=None,
        )
        self._client: Client | None = None
        self._publisher: Publisher | None = None
        self._consumers: list[tuple[str, api.ConsumerConfig]] = []
        self._wakers: list[Waker] = []
        self._tries: dict[bytes, int] = {}
        self._complaint = ""

    @property
    def is_connected(self) -> bool:
        return self._publisher is not None and bool(self._client and self._client.is_connected)

    def subscribe[E: Event](
        self, kind: type[E], handler: Callable[[E], Awaitable[object]], *, everyone: bool = False
    ) -> None:
        """Hand each event to one replica, at least once. With `everyone`, to all that are up."""
        if everyone:
            subscriber = self._broker.subscriber(kind.subject(), no_reply=True, decoder=_undecoded)

            @subscriber
            async def hear(message: Msg = Context("message.raw_message")) -> None:  # noqa: B008
                with suppress(ValidationError):
                    await handler(kind.model_validate_json(message.data))

            return

        config = self._consumer(kind, api.AckPolicy.EXPLICIT)
        puller = self._broker.subscriber(
            kind.subject(),
            stream=JStream(kind.stream.name, declare=False),
            durable=config.name,
            # A larger fetch can wait out its timeout for a full batch.
            pull_sub=PullSub(batch_size=1, timeout=_FETCH_SECONDS),
            ack_policy=AckPolicy.MANUAL,
            no_reply=True,
            decoder=_undecoded,
        )

        @puller
        async def handle(message: Msg = Context("message.raw_message")) -> None:  # noqa: B008
            await self._handle(str(config.name), kind, handler, message)

    def wake_on(self, kind: type[Event], attend: Callable[[], Awaitable[object]]) -> None:
        """For the busiest events: call `attend` once for all that have come, unread."""
        config = self._consumer(kind, api.AckPolicy.ALL, max_ack_pending=-1)
        self._wakers.append(Waker(kind.stream.name, str(config.name), attend))

    async def publish(self, announcements: Sequence[Announcement], is_owed: bool = True) -> bool:
        """Whether the bus has stored them all. Services announce in a transaction instead."""
        if self._publisher is None or not self.is_connected:
            return False
        try:
            return not announcements or await self._publisher.publish(announcements, is_owed)
        except BUS_ERRORS:
            return False

    @asynccontextmanager
    async def listen(self, subject: str, hear: Callable[[bytes], object]) -> AsyncIterator[None]:
        """Hear what is published while the block runs. Nothing is kept, so events can be missed."""

        async def deliver(message: Msg) -> None:
            hear(message.data)

        subscription = await self._client.subscribe(subject, cb=deliver) if self._client else None
        try:
            yield
        finally:
            if subscription:
                with suppress(*BUS_ERRORS):
                    await subscription.unsubscribe()

    async def run(self, catch_up: Callable[[], object] = lambda: None) -> None:
        """Connect, then keep the streams and consumers in being. Ends only when cancelled.

        `catch_up` is called once events arrive, to look for what was published before that.
        """
        await self._until_it_works(self._connect)
        await self._until_it_works(self._mend)
        await self._until_it_works(self._broker.start)
        assert self._client
        catch_up()
        async with asyncio.TaskGroup() as wakers:
            for waker in self._wakers:
                wakers.create_task(waker.run(self._client))
            while True:
                await asyncio.sleep(self._settings.heartbeat_seconds)
                await self._until_it_works(self._mend)

    async def close(self) -> None:
        """The broker's own `stop` drains, which waits for fetched events that nobody will read."""
        with suppress(*BUS_ERRORS):
            async with asyncio.timeout(3):
                await asyncio.gather(*(each.stop() for each in self._broker.subscribers))
                if self._client:
                    await self._client.close()

    def _consumer(self, kind: type[Event], ack: api.AckPolicy, **more: Any) -> api.ConsumerConfig:
        wait = self._settings.lease_seconds
        config = streams.consumer_for(self._service, kind, ack, ack_wait=wait, **more)
        self._consumers.append((kind.stream.name, config))
        return config

    async def _connect(self) -> None:
        self._client = await self._broker.connect()
        publisher = Publisher(self._client)
        await publisher.start()
        self._publisher = publisher

    async def _mend(self) -> None:
        assert self._client
        jetstream = self._client.jetstream(timeout=2)
        await streams.ensure_streams(jetstream, self._settings)
        for stream, config in self._consumers:
            lag = await streams.ensure_consumer(jetstream, stream, config)
            CONSUMER_LAG.labels(config.name).set(lag)
        self._complaint = ""

    async def _until_it_works(self, action: Callable[[], Awaitable[object]]) -> None:
        while True:
            try:
                await action()
                return
            except BUS_ERRORS as error:
                await self._complain(error)
                await asyncio.sleep(0.5)

    async def _complain(self, error: Exception) -> None:
        """One line for each outage."""
        if not self._complaint:
            self._complaint = str(error) or "no answer"
            where = streams.hosts(self._settings)
            log.warning("NATS at %s is unavailable: %s", where, self._complaint)

    async def _handle[E: Event](
        self, consumer: str, kind: type[E], handler: Callable[[E], Awaitable[object]], message: Msg
    ) -> None:
        # Tries are counted here, not by JetStream, whose count includes outages and crashes.
        tries = self._tries.get(message.data, 0)
        try:
            try:
                await handler(kind.model_validate_json(message.data))
            except Unavailable:
                raise
            except Exception as error:
                if tries < len(RETRY_SECONDS):
                    self._tries[message.data] = tries + 1
                    await message.nak(delay=RETRY_SECONDS[tries])
                    return
                log.error("An event was set aside.", exc_info=error, extra={"consumer": consumer})
                async with self._db.begin() as tx:
                    dead_letters.keep(tx, consumer, message.subject, message.data, repr(error))
        except Unavailable:
            await message.nak(delay=RETRY_SECONDS[0])
            return
        self._tries.pop(message.data, None)
        await message.ack()


async def _undecoded(_message: object) -> None:
    """Handlers parse the body themselves, so that a malformed one becomes a dead letter."""
