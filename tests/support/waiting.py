"""Waiting for a fact, so that a test is quick on an idle machine and right on a busy one."""

import asyncio
import inspect
import time

PATIENCE_SECONDS = 45


def eventually(probe, what="it", seconds=PATIENCE_SECONDS):
    """Call `probe` until it returns something true, and return that. It may also assert."""
    __tracebackhide__ = True
    last = None
    for pause in _pauses(seconds):
        try:
            if last := probe():
                return last
        except AssertionError as error:
            last = error
        time.sleep(pause)
    raise AssertionError(f"Waited {seconds} s for {what}; last saw {last!r}")


async def until(probe, what="it", seconds=PATIENCE_SECONDS):
    """`eventually` for async tests. `probe` may return an awaitable."""
    __tracebackhide__ = True
    last = None
    for pause in _pauses(seconds):
        try:
            last = probe()
            if last := await last if inspect.isawaitable(last) else last:
                return last
        except AssertionError as error:
            last = error
        await asyncio.sleep(pause)
    raise AssertionError(f"Waited {seconds} s for {what}; last saw {last!r}")


def _pauses(seconds):
    deadline, pause = time.monotonic() + seconds, 0.005
    while time.monotonic() < deadline:
        yield pause
        pause = min(pause * 1.5, 0.2)
