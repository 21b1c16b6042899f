"""What a source offers, and the verdict that it gets back."""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from rota.runs import Ending
from rota.text import storable

Verdict = Literal["accepted", "duplicate", "filtered", "refused"]

MAX_HOPS = 5
# An index entry holds about 2,700 bytes.
_MAX_KEY = 500


class Objection(NamedTuple):
    """A verdict that the source has reached by itself."""

    verdict: Literal["filtered", "refused"]
    reason: str
    message: str


@dataclass(slots=True)
class Offer:
    routine_id: str
    kind: Literal["schedule", "loop", "webhook", "email"]
    input: bytes | None = None  # JSON
    key: str | None = None  # The delivery ID or Message-ID.
    # Tells apart two triggers with one key, or identifies one that has no key.
    fingerprint: str | None = None
    objection: Objection | None = None
    # The routine's version plus its account's, as read by a source that keeps settings.
    stamp: int | None = None
    due_at: datetime | None = None
    in_turn: bool = False
    counted: bool = False  # An email that, if a duplicate, was really delivered again.
    skipped: Ending | None = None  # Its run ends so at once.
    replays: str | None = None
    origin: dict[str, Any] | None = None
    hops: int = 0
    traceparent: str | None = None

    def identity(self) -> tuple[str, str, str] | None:
        """What two offers share if they are one trigger."""
        if self.replays or (not self.key and self.fingerprint is None):
            return None
        return stored_key(self.key), self.routine_id, self.fingerprint or ""


class Outcome(NamedTuple):
    # Two outcomes store nothing. stale: the source's settings are out of date, or the routine is
    # gone. held: an email found the queue full, and is to stay in its inbox.
    verdict: Verdict | Literal["stale", "held"]
    trigger_id: str | None = None  # For a duplicate, the first trigger's.
    reason: str | None = None
    message: str | None = None
    retry_after: int | None = None


def stored_key(key: str | None) -> str:
    """The key as it is stored and searched for. Different keys stay different."""
    if not key:
        return ""
    clean = storable(key)
    if clean == key and len(key) <= _MAX_KEY:
        return key
    return f"{clean[: _MAX_KEY - 40]}#{sha256(key.encode(errors='surrogatepass')).hexdigest()[:32]}"
