"""One routine's intake, held under its lock: the checks after duplicates, in their order."""

from datetime import datetime

from rota.db import Query, Row, Transaction
from rota.routines import states
from rota.tables import intakes
from rota.triggers.offers import Offer, Outcome

_LOCK = """
    SELECT i.*, r.account_id, r.kind, r.state, r.paused_reason, r.agent_id, r.created_by,
           r.version + a.version AS stamp, a.limits, q.taken - q.held AS started
    FROM (SELECT * FROM intakes WHERE routine_id = ANY(%(ids)s) ORDER BY routine_id FOR UPDATE) i
    JOIN routines r ON r.id = ANY(ARRAY[i.routine_id]) AND r.deleted_at IS NULL
    JOIN accounts a ON a.id = ANY(ARRAY[r.account_id])
    JOIN queues q ON q.routine_id = ANY(ARRAY[i.routine_id])
"""


class Intake:
    __slots__ = ("_accepted", "_calls", "_filtered", "_minute", "_now", "limits", "routine")

    def __init__(self, tx: Transaction, row: Row) -> None:
        self.routine, self.limits = row, tx.limits.of(row.limits)
        self._now: datetime = tx.now
        self._accepted: int = row.accepted
        # A transaction that began earlier may get the lock later. The minute never goes back.
        self._minute: int = max(int(tx.now.timestamp()) // 60, row.minute)
        is_same_minute = row.minute == self._minute
        self._calls: int = row.calls if is_same_minute else 0
        self._filtered: int = row.filtered if is_same_minute else 0

    @property
    def has_accepted(self) -> bool:
        return bool(self._accepted > self.routine.accepted)

    def judge(self, offer: Offer) -> Outcome | None:
        """Why the offer is not accepted, or None."""
        routine, limits = self.routine, self.limits
        is_call = offer.kind == "webhook"
        # An email is judged by the state when it arrived, and a due time is claimed while active.
        if is_call and routine.state != "active" and not states.keeps_triggers(routine):
            state = "a draft" if routine.state == "draft" else routine.state
            return Outcome("refused", None, "paused", f"The routine is {state}.", 60)
        if offer.objection:
            return Outcome(offer.objection.verdict, None, *offer.objection[1:])
        if is_call and not offer.replays and self._calls >= limits.webhook_calls_per_minute:
            message = f"The routine takes {limits.webhook_calls_per_minute} calls a minute."
            return Outcome("refused", None, "rate_limited", message, 60 - self._now.second)
        if offer.due_at is None and self._accepted - routine.started >= limits.waiting_triggers:
            message = f"{limits.waiting_triggers} triggers are already waiting for this routine."
            return Outcome("refused" if is_call else "held", None, "queue_full", message, 30)
        return None

    def accept(self, offer: Offer) -> int:
        """Count it, and return its position in the queue."""
        self._calls += not offer.replays
        self._accepted += 1
        return self._accepted

    def keeps_filtered(self) -> bool:
        """Whether one more filtered call gets a row of its own."""
        self._filtered += 1
        return self._filtered <= self.limits.webhook_calls_per_minute

    def save(self, tx: Transaction) -> None:
        stored = self.routine.minute, self.routine.filtered
        if self.has_accepted or (self._filtered and (self._minute, self._filtered) != stored):
            tx.change(
                intakes,
                self.routine.routine_id,
                accepted=self._accepted,
                last_accepted_at=tx.now if self.has_accepted else self.routine.last_accepted_at,
                minute=self._minute,
                calls=self._calls,
                filtered=self._filtered,
            )


def lock_intakes(tx: Transaction, routine_ids: set[str]) -> Query:
    """Deleted routines are left out."""
    return tx.ask(_LOCK, ids=list(routine_ids))
