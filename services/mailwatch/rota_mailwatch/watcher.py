"""Keeps one watch running for each inbox whose lease this replica holds."""

import asyncio
from contextlib import suppress

from prometheus_client import Gauge

from rota.db import Unavailable
from rota.service import Service
from rota_mailwatch import leases
from rota_mailwatch.leases import Lease
from rota_mailwatch.watch import Watch

WATCHED = Gauge("rota_inboxes_watched", "Inboxes that this replica watches.")
BROKEN = Gauge("rota_inboxes_broken", "Inboxes whose last check failed, on any replica.")
STALENESS = Gauge(
    "rota_inbox_staleness_seconds",
    "How far the most overdue check is behind, of inboxes whose owner has not been alerted.",
)
UNREAD = Gauge("rota_inbox_unread", "Emails that wait in inboxes to be fetched.")

# Claiming a few at a time spreads inboxes over the replicas, and sign-ins over a few seconds.
CLAIM_MOST = 50
CLAIM_PAUSE_SECONDS = 0.25
_HAND_OVER_SECONDS = 2

_MEASURE = """
    SELECT count(w.problem) AS broken, (SELECT count(*) FROM unread) AS unread,
           max(extract(epoch FROM now() - coalesce(w.checked_at, w.since))::float
               - coalesce((a.limits::json ->> 'mail_poll_seconds')::int, %(poll)s))
               FILTER (WHERE NOT w.alerted) AS overdue
    FROM watches w JOIN connections c ON c.id = w.connection_id
    JOIN accounts a ON a.id = c.account_id
"""


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._watches: dict[Lease, tuple[Watch, asyncio.Task[None]]] = {}

    async def step(self) -> float | None:
        async with self._service.db.begin() as tx:
            await leases.follow_routines(tx)
            stamps = await leases.renew(tx, self._watches)
            claimed = await leases.claim(tx, CLAIM_MOST)
            claimed += await leases.even_out(tx, [*stamps, *claimed], CLAIM_MOST - len(claimed))
            measured = await tx.row(_MEASURE, poll=tx.settings.limits.mail_poll_seconds)
        for lease in list(self._watches):
            if lease in stamps:
                self._watches[lease][0].notice(stamps[lease])
            else:
                self._watches.pop(lease)[1].cancel()
        for lease in claimed:
            watch = Watch(self._service.db, self._service.egress, lease)
            self._watches[lease] = watch, self._service.spawn(watch.run())
        assert measured
        WATCHED.set(len(self._watches))
        BROKEN.set(measured.broken)
        UNREAD.set(measured.unread)
        STALENESS.set(max(measured.overdue or 0, 0))
        return CLAIM_PAUSE_SECONDS if len(claimed) == CLAIM_MOST else None

    async def hand_over(self) -> None:
        """Stop watching, and let other replicas take over without waiting for the leases."""
        watches, self._watches = self._watches, {}
        for _, task in watches.values():
            task.cancel()
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_HAND_OVER_SECONDS), self._service.db.begin() as tx:
                await leases.release(tx, watches)
