"""How one try at a delivery can end, and how long the next one waits."""

import random
from datetime import timedelta
from typing import Literal, NamedTuple

GIVE_UP_AFTER = timedelta(days=3)
# Both must hold, so that a notifier that was itself down for days does not give up at once.
GIVE_UP_TRIES = 10
# A destination rests; a delivery waits, for up to an hour at Slack or a webhook.
LONGEST_REST_SECONDS = 300
RESTS_IN_LONGEST_WAIT = 12


class Outcome(NamedTuple):
    """`down` is the destination's fault, so the delivery keeps its place. `deferred` is this
    delivery's, so it goes to the back. `faulted` may be either, so both wait."""

    kind: Literal["delivered", "failed", "down", "deferred", "faulted"]
    message: str
    rest_seconds: float | None = None  # For the destination, in place of the usual backoff.

    @property
    def is_final(self) -> bool:
        return self.kind in ("delivered", "failed")

    @property
    def rests(self) -> bool:
        return self.kind in ("down", "faulted")


def backoff(failures: int, longest: float) -> float:
    """1, 2, 4... seconds, a little less at random so that retries drift apart."""
    return min(2.0 ** min(failures - 1, 20), longest) * random.uniform(0.8, 1)
