"""Getting committed events onto the bus: at once, or else by the relay."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select

from rota.bus import Bus
from rota.chores import Chore
from rota.db import Announcement, Database, Row, Transaction
from rota.ids import first_id_at, new_id
from rota.tables import events

# Past this many unacknowledged events the bus is stuck, and later ones are left to the relay.
_MOST_IN_FLIGHT = 20_000
_CLEARING_SECONDS = 0.1
_REPUBLISH_BATCH = 1000

_CLAIM = """
    WITH claimed AS (
        UPDATE outbox SET tried_at = now()
        WHERE id IN (
            SELECT id FROM outbox WHERE tried_at < now() - make_interval(secs => %(grace)s)
            ORDER BY id LIMIT 20 FOR UPDATE SKIP LOCKED
        )
        RETURNING id, event_ids
    )
    SELECT claimed.id AS outbox_id, e.* FROM claimed
    LEFT JOIN events e ON e.id = ANY(claimed.event_ids) ORDER BY e.id
"""


class Outbox:
    def __init__(self, db: Database, bus: Bus) -> None:
        self._db, self._bus = db, bus
        self._sending: set[asyncio.Task[None]] = set()
        self._in_flight = 0
        self._published: list[str] = []
        period = db.settings.heartbeat_seconds
        self._clearing = Chore("clear_outbox", self.clear, every=period)
        self.chores = (self._clearing, Chore("relay", self.relay, every=period))
        db.publisher = self._committed

    async def relay(self) -> float | None:
        """Publish a batch of what some process committed and did not get acknowledged."""
        if not self._bus.is_connected:
            return None
        rows = await self._db.rows(_CLAIM, grace=self._db.settings.heartbeat_seconds)
        announcements = [_announcement(row, row.id) for row in rows if row.id]
        if not rows or not await self._bus.publish(announcements):
            return None
        self._published += {row.outbox_id for row in rows}
        await self.clear()
        return 0

    async def clear(self) -> None:
        """Delete what the bus has acknowledged. Losing a delete only repeats an event."""
        if published := self._published[:]:
            async with self._db.begin(keyed=True, lazy=True) as tx:
                await tx.execute("DELETE FROM outbox WHERE id = ANY(%(ids)s)", ids=published)
            done = set(published)
            self._published = [each for each in self._published if each not in done]

    async def drain(self) -> None:
        await asyncio.gather(*self._sending)
        await self.clear()

    def _committed(self, tx: Transaction) -> None:
        if self._bus.is_connected and self._in_flight < _MOST_IN_FLIGHT:
            self._in_flight += len(tx.announcements)
            task = asyncio.create_task(self._send(tx.announcements, tx.outbox_ids))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def _send(self, announcements: Sequence[Announcement], outbox_ids: list[str]) -> None:
        try:
            is_stored = await self._bus.publish(announcements, is_owed=bool(outbox_ids))
        finally:
            self._in_flight -= len(announcements)
        if is_stored and outbox_ids:
            self._published += outbox_ids
            # Nobody waits for this delete, so it stays out of the way of those who do.
            asyncio.get_running_loop().call_later(
                _CLEARING_SECONDS, self._clear_if_oldest, outbox_ids[0]
            )

    def _clear_if_oldest(self, outbox_id: str) -> None:
        if self._published and self._published[0] == outbox_id:
            self._clearing.wake()


async def republish(db: Database, bus: Bus, since: datetime, account_id: str | None = None) -> int:
    """Publish the log again from that time, and return how many events that was.

    Each keeps its CloudEvents ID. Raises ConnectionError if the bus does not take them all.
    """
    count, after, until = 0, first_id_at("evt", since), new_id("evt")
    query = select(events).where(events.c.id < until).order_by(events.c.id).limit(_REPUBLISH_BATCH)
    if account_id:
        query = query.where(events.c.account_id == account_id)
    while rows := await db.rows(query.where(events.c.id > after)):
        # Under a new message ID, or JetStream would drop those within its duplicate window.
        if not await bus.publish([_announcement(row, new_id("evt")) for row in rows]):
            raise ConnectionError(f"The bus stopped taking events after {count}.")
        count, after = count + len(rows), rows[-1].id
    return count


def _announcement(event: Row, message_id: str) -> Announcement:
    subject = f"{event.type.rpartition('.')[0]}.{event.account_id}"
    return Announcement(message_id, subject, event.body, event.traceparent)
