"""What a claimed run's agent is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from rota.db import Transaction
from rota.limits import Limits
from rota.plans import Plan
from rota.runs import Usage
from rota.service import Service
from rota_runner.journal import Journal


class Trigger(NamedTuple):
    id: str
    kind: str
    key: str
    occurred_at: datetime
    due_at: datetime | None
    original_id: str | None
    input: bytes | None  # JSON


@dataclass(slots=True)
class Claim:
    """A run as this runner claimed it."""

    id: str
    account_id: str
    routine_id: str | None
    agent_id: str
    member_id: str
    conversation_id: str | None
    kind: str
    attempt: int
    dry_run: bool
    options: dict[str, Any]
    planned_at: datetime
    started_at: datetime  # Its first start.
    claimed_at: datetime
    seconds_used: float  # By earlier attempts, as is the usage.
    usage: Usage
    journalled: int
    hops: int
    traceparent: str | None
    model: str
    plan: Plan
    revision_ids: list[str]
    limits: Limits
    timezone: str  # The member's, else the account's. A schedule has its own.
    triggers: Sequence[Trigger]


class Work(NamedTuple):
    run: Claim
    journal: Journal
    service: Service


class Waiting(NamedTuple):
    """The run needs a person. `ask` commits together with the move to `waiting`."""

    message: str
    ask: Callable[[Transaction], Awaitable[None]]
