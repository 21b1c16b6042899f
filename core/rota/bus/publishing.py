"""Publishing many events with one wait for all their acknowledgements."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from nats.aio.client import Client
from nats.aio.msg import Msg

from rota.db import Announcement

_ACK_SECONDS = 5


@dataclass(slots=True)
class _Awaited:
    left: int
    is_stored: asyncio.Future[bool]


class Publisher:
    """nats-py's own `publish_async` costs a future, a token and a parsed reply for each event."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._inbox = client.new_inbox()
        self._awaited: dict[str, _Awaited] = {}
        self._batches = 0

    async def start(self) -> None:
        await self._client.subscribe(f"{self._inbox}.*", cb=self._acknowledged)

    async def publish(self, announcements: Sequence[Announcement], is_owed: bool) -> bool:
        """Whether JetStream has stored every one or, if they are not owed, the last."""
        self._batches += 1
        reply = f"{self._inbox}.{self._batches}"
        is_stored = asyncio.get_running_loop().create_future()
        unacknowledged = 0 if is_owed else len(announcements) - 1
        self._awaited[reply] = _Awaited(len(announcements) - unacknowledged, is_stored)
        try:
            async with asyncio.timeout(_ACK_SECONDS):
                for place, (event_id, subject, body, traceparent) in enumerate(announcements):
                    headers = {"Nats-Msg-Id": event_id}
                    if traceparent:
                        headers["traceparent"] = traceparent
                    ack_to = "" if place < unacknowledged else reply
                    await self._client.publish(subject, body, ack_to, headers)
                return bool(await is_stored)
        finally:
            del self._awaited[reply]

    async def _acknowledged(self, ack: Msg) -> None:
        awaited = self._awaited.get(ack.subject)
        if awaited is None or awaited.is_stored.done():
            return
        awaited.left -= 1
        # An empty answer means that no stream took the subject.
        if b'"seq"' not in ack.data or b'"error"' in ack.data:
            awaited.is_stored.set_result(False)
        elif not awaited.left:
            awaited.is_stored.set_result(True)
