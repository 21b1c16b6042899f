"""One inbox's watch: check, wait, check again. Each is a task, so none waits for another."""

import asyncio
import logging
import random

from rota.db import Database, Row, Unavailable
from rota.egress import Egress
from rota.inboxes import opening
from rota.inboxes.inbox import Inbox, InboxError
from rota_mailwatch import alerts, checks
from rota_mailwatch.leases import Lease, LeaseLost

log = logging.getLogger(__name__)

# How often mail that waits for room in a queue is looked at again.
ROOM_SECONDS = 3
OUTAGE_SECONDS = 1
# Providers lock an account that keeps trying a wrong password. An edit is tried at once.
LASTING_RETRY_SECONDS = 900
PASSING_RETRY_SECONDS = 60


class Watch:
    def __init__(self, db: Database, egress: Egress, lease: Lease) -> None:
        self._db, self._egress, self._lease = db, egress, lease
        self._woken = asyncio.Event()
        self._inbox: Inbox | None = None
        self._opened_from = 0
        self._state: Row | None = None
        self._failures = 0

    def notice(self, stamp: int) -> None:
        """Check at once if the connection or the account's limits have changed."""
        if self._state and self._state.stamp != stamp:
            self._woken.set()

    async def run(self) -> None:
        try:
            while True:
                self._woken.clear()
                try:
                    seconds = await self.check()
                except Unavailable:
                    await asyncio.sleep(OUTAGE_SECONDS)
                else:
                    await self._rest(seconds)
        except LeaseLost:
            pass
        finally:
            await self.close()

    async def check(self) -> float:
        """Take up to one batch of mail. Returns the seconds until the next check."""
        poll = self._db.settings.limits.mail_poll_seconds
        try:
            async with self._db.begin(keyed=True) as tx:
                todo = await checks.plan(tx, self._lease)
            self._state, poll = todo.state, todo.limits.mail_poll_seconds
            left = await checks.carry_out(self._db, await self._open(todo.state), todo)
        except Unavailable, LeaseLost:
            raise
        except InboxError as error:
            return await self._failed(error, poll)
        except Exception:
            log.exception("A check failed.", extra={"connection_id": self._lease.connection_id})
            return await self._failed(InboxError("Rota failed while reading the inbox."), poll)
        self._failures = 0
        seconds = {"more": 0, "waiting": min(poll, ROOM_SECONDS), "nothing": poll}[left]
        # A little early, so that inboxes that were claimed together drift apart.
        return seconds * random.uniform(0.75, 1)

    async def close(self) -> None:
        inbox, self._inbox = self._inbox, None
        if inbox:
            await inbox.close()

    async def _open(self, connection: Row) -> Inbox:
        # A rotated refresh token alone changes no version, and the open inbox has a working one.
        if self._inbox is None or self._opened_from != connection.version:
            await self.close()
            self._inbox = opening.inbox_of(self._db, self._egress, connection)
            self._opened_from, self._failures = connection.version, 0
        return self._inbox

    async def _failed(self, error: InboxError, poll: int) -> float:
        self._failures += 1
        if self._failures == 1 and not (error.lasting or error.retry_after):
            return 0  # Servers drop connections that have been open for long.
        async with self._db.begin() as tx:
            await alerts.note_failure(tx, self._lease, error, poll)
        doubling = 2 ** min(self._failures - 1, 10)
        if error.lasting:
            return float(min(poll * doubling, LASTING_RETRY_SECONDS))
        return float(max(min(doubling, PASSING_RETRY_SECONDS), error.retry_after))

    async def _rest(self, seconds: float) -> None:
        if not seconds:
            return
        timer = asyncio.get_running_loop().call_later(seconds, self._woken.set)
        try:
            if self._inbox and not self._failures:
                await self._inbox.wait(self._woken)
            else:
                await self._woken.wait()
        finally:
            timer.cancel()
