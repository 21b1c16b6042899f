"""Waiting for the server to tell of new mail, with no thread."""

import asyncio
import time
from contextlib import suppress

from rota.inboxes.imap.session import Session
from rota.inboxes.imap.wire import Client
from rota.inboxes.inbox import InboxError

# Servers allow 29 minutes, but routers forget a quiet connection much sooner.
IDLE_SECONDS = 300
# A server that refuses IDLE, or ends each at once with no new mail, must not make the watch spin.
INSTANT_SECONDS, FALSE_ALARMS, QUIET_SECONDS = 0.25, 4, 10


class Idle:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._false_alarms = 0

    def note_mail(self) -> None:
        self._false_alarms = 0

    async def wait(self, woken: asyncio.Event) -> None:
        if not (self._session.client and self._session.can_idle):
            await woken.wait()
        elif self._false_alarms >= FALSE_ALARMS:
            self._false_alarms = 0
            await _until_woken(woken, QUIET_SECONDS)
        else:
            began = time.monotonic()
            # A dropped IDLE is routine. The next check connects again, and reports if it cannot.
            with suppress(InboxError):
                await self._idle(self._session.client, woken)
            is_instant = time.monotonic() - began < INSTANT_SECONDS
            self._false_alarms = self._false_alarms + 1 if is_instant else 0

    async def _idle(self, client: Client, woken: asyncio.Event) -> None:
        def readable() -> None:
            if client.has_news(if_silent=True):
                woken.set()

        if not await self._session.exchange(Client.begin_idle):
            loop, descriptor = asyncio.get_running_loop(), client.socket().fileno()
            loop.add_reader(descriptor, readable)
            try:
                await _until_woken(woken, IDLE_SECONDS)
            finally:
                loop.remove_reader(descriptor)
        await self._session.exchange(Client.end_idle)


async def _until_woken(woken: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await woken.wait()
