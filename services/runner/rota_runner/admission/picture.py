"""What one pass knows of the accounts that it has locked, and what it decides."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from rota.db import Row
from rota.limits import Limits
from rota.plans import Plan
from rota.runs import EVENT_KINDS, Ending

# Triggers that wait this briefly, for the run ahead or for a slot, get no queued run to say so.
BRIEF = timedelta(milliseconds=500)


@dataclass(slots=True)
class Account:
    id: str
    limits: Limits
    timezone: str
    free: dict[str, int] = field(default_factory=dict)  # Slots, by pool.
    running_by_agent: dict[str, int] = field(default_factory=dict)  # Only agents with a cap.
    is_out_of_budget: bool = False
    needs_another_look: bool = False

    def count(self, event: int, scheduled: int) -> None:
        """So many of its runs are running."""
        self.free = {
            "event": max(0, self.limits.concurrent_runs - event),
            "scheduled": max(0, self.limits.concurrent_scheduled_runs - scheduled),
        }


@dataclass(slots=True)
class Candidate:
    """A queued run, or the run that some waiting triggers are about to get."""

    kind: str
    trigger_ids: list[str]
    since: datetime
    planned_at: datetime
    in_turn: bool
    hops: int
    traceparent: str | None
    # Its agent, its member and its routine, as they are now.
    footing: Row
    revision_ids: list[str]
    plan: Plan | None
    stored: Row | None = None
    # The decision: to end it, to start it, or else what it waits for.
    ending: Ending | None = None
    starts: bool = False
    reason: str | None = None

    @property
    def has_started(self) -> bool:
        return self.stored is not None and self.stored.started_at is not None

    @property
    def takes_triggers(self) -> bool:
        return self.kind in EVENT_KINDS and not self.has_started


@dataclass(slots=True)
class Queue:
    id: str
    account: Account
    found: Row  # Its running run, its routine, and the first trigger that has no run.
    routine: Row | None = field(init=False)  # None for a chat, a backtest or an approved call.
    is_held: bool = False  # By a run that waits for a person.
    candidates: list[Candidate] = field(default_factory=list)
    waiting: list[Row] = field(default_factory=list)  # The next triggers that have no run.
    took: int = 0
    hour_is_full_until: datetime | None = None
    ready_at: datetime | None = None

    def __post_init__(self) -> None:
        self.routine = self.found if self.found.routine_id else None

    @property
    def triggers_left(self) -> int:
        return int(self.routine.accepted - self.routine.taken - self.took) if self.routine else 0

    def take(self, count: int, candidate: Candidate) -> None:
        for trigger in self.waiting[:count]:
            candidate.trigger_ids.append(trigger.trigger_id)
            candidate.hops = max(candidate.hops, trigger.hops)
            self.took += 1
        del self.waiting[:count]

    def look_again(self, at: datetime) -> None:
        self.ready_at = min(self.ready_at or at, at)

    def batch_size(self, plan: Plan | None) -> int:
        """One email to a run by default, so that customers do not share a context."""
        chosen = plan.routine.batch_size if plan and plan.routine else None
        is_webhook = self.routine is not None and self.routine.kind == "webhook"
        return chosen or (self.account.limits.batch_size if is_webhook else 1)


class Choice(NamedTuple):
    accounts: list[Account]
    queues: list[Queue]  # In their turn.
    now: datetime  # When the accounts' runs were counted.
