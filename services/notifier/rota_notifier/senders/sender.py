"""What every kind of destination has."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

from rota.db import Row
from rota_notifier.outcomes import Outcome

Send = Callable[[Row], Awaitable[Outcome]]

RESULT_IS_GONE = Outcome("failed", "The run was removed before its result was sent.")


class Sender(NamedTuple):
    open: Callable[[], AbstractAsyncContextManager[Send]]  # For one turn.
    at_once: int
    longest_rest: float
