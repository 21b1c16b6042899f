"""Tells open pages that something in their account has changed, and nothing more."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from rota.service import Service

_CHANGED = b"data: changed\n\n"
# Proxies close a stream that is silent for a minute.
_HEARTBEAT_SECONDS = 20
# The browser then connects again, which checks its session.
_STREAM_SECONDS = 300
# The bus is not listened to for this long after an event, so a flood of them costs nothing.
_REST_SECONDS = 0.25


async def changes(service: Service, account_id: str) -> AsyncIterator[bytes]:
    heard, loop = asyncio.Event(), asyncio.get_running_loop()
    end = loop.time() + _STREAM_SECONDS
    stopping = asyncio.ensure_future(service.stopping.wait())
    stopping.add_done_callback(lambda _: heard.set())
    news = b"retry: 1000\n" + _CHANGED  # Anything may have happened while nobody listened.
    try:
        while loop.time() < end and not stopping.done():
            heard.clear()
            async with service.bus.listen(f"rota.*.*.{account_id}", lambda _: heard.set()):
                yield news  # Only now, so that the page sees whatever happened during the rest.
                with suppress(TimeoutError):
                    await asyncio.wait_for(heard.wait(), _HEARTBEAT_SECONDS)
            news = _CHANGED if heard.is_set() else b":\n\n"
            await asyncio.sleep(_REST_SECONDS)
    finally:
        stopping.cancel()
