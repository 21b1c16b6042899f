"""Taking a consumer's events unread, only to know that there is work."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg
from pydantic_core import to_json

from rota.bus.streams import BUS_ERRORS

_BATCH = 2000
# Also how long a replica that is full or frozen goes on taking its share of the events.
_PULL_SECONDS = 2
_PULL = to_json({"batch": _BATCH, "expires": _PULL_SECONDS * 10**9})


class Waker:
    """nats-py's `fetch` can wait out its timeout for a full batch. This acts on the first event."""

    def __init__(self, stream: str, consumer: str, attend: Callable[[], Awaitable[object]]) -> None:
        self._next = f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}"
        self._attend = attend
        self._has_news = asyncio.Event()
        self._last: Msg | None = None
        self._left = 0  # Of the pull request that is out.

    async def run(self, client: Client) -> None:
        inbox, expiry = client.new_inbox(), None
        await client.subscribe(inbox, cb=self._arrived)
        while True:
            self._has_news.clear()
            if last := self._last:
                self._last = None
                await self._attend()
                with suppress(*BUS_ERRORS):
                    await last.ack()  # And with it all those before.
            if self._left <= 0:
                self._left = _BATCH
                if expiry:
                    expiry.cancel()
                expiry = asyncio.get_running_loop().call_later(_PULL_SECONDS, self._expire)
                with suppress(*BUS_ERRORS):
                    await client.publish(self._next, _PULL, inbox)
            await self._has_news.wait()

    def _expire(self) -> None:
        """By the clock, not by the server's word, which is lost when the server is."""
        self._left = 0
        self._has_news.set()

    async def _arrived(self, message: Msg) -> None:
        if message.reply:  # A status has nothing to acknowledge.
            self._last, self._left = message, self._left - 1
            self._has_news.set()
