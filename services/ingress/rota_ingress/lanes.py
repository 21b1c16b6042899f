"""Committing calls, so that a routine whose lock a frozen process holds delays only itself."""

import asyncio

from prometheus_client import Histogram
from psycopg.errors import LockNotAvailable

from rota import triggers
from rota.db import Database, Transaction
from rota.triggers import Offer, Outcome
from rota_ingress.patience import ImpatientBatcher

COMMITS = Histogram("rota_webhook_commit_seconds", "Time to record one batch of calls.")

# A healthy replica holds an intake for one commit: a few milliseconds.
_LOCK_MS = 250
_FREE = "SELECT routine_id FROM intakes WHERE routine_id = ANY(%(ids)s) FOR UPDATE SKIP LOCKED"
_STUCK = Outcome("held")


class _Blocked(Exception):
    """Stands in for the lock's timeout, which `begin` would report as an outage."""


class Lanes:
    """The main lane waits only briefly for a lock. Routines that kept it waiting use the other."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._main = ImpatientBatcher(self._record_briskly, _weight)
        self._slow = ImpatientBatcher(self._record_patiently, _weight)
        self._stuck: set[str] = set()

    async def submit(self, offer: Offer) -> Outcome:
        if offer.routine_id not in self._stuck:
            outcome = await self._main.submit(offer)
            if outcome is not _STUCK:
                return outcome
        return await self._slow.submit(offer)

    async def _record_briskly(self, offers: list[Offer]) -> list[Outcome]:
        with COMMITS.time():
            try:
                async with self._db.begin(keyed=True, lazy=True, lock_ms=_LOCK_MS) as tx:
                    try:
                        outcomes = await triggers.record(tx, offers)
                    except LockNotAvailable:
                        raise _Blocked from None
                await asyncio.sleep(0)  # The events, which start the runs, go before the answers.
                return outcomes
            except _Blocked:
                async with self._db.begin(keyed=True) as tx:
                    return await self._record_the_free(tx, offers)

    async def _record_the_free(self, tx: Transaction, offers: list[Offer]) -> list[Outcome]:
        wanted = {offer.routine_id for offer in offers}
        free = {row.routine_id for row in await tx.rows(_FREE, ids=list(wanted))}
        self._stuck |= wanted - free
        outcomes = iter(await triggers.record(tx, [o for o in offers if o.routine_id in free]))
        return [next(outcomes) if offer.routine_id in free else _STUCK for offer in offers]

    async def _record_patiently(self, offers: list[Offer]) -> list[Outcome]:
        async with self._db.begin(keyed=True) as tx:
            outcomes = await triggers.record(tx, offers)
        self._stuck.difference_update(offer.routine_id for offer in offers)
        return outcomes


def _weight(offer: Offer) -> int:
    return len(offer.input or b"")
