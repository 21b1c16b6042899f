"""An account's limits: the operator's defaults, overridden account by account."""

from functools import lru_cache
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

Count = Annotated[int, Field(ge=1, le=1_000_000_000)]
Allowance = Annotated[int, Field(ge=0, le=1_000_000_000)]
Days = Annotated[int, Field(ge=1, le=36_500)]


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    routines: Allowance = 100
    min_interval_seconds: Count = 300
    min_loop_seconds: Count = 600
    webhook_body_bytes: Annotated[int, Field(ge=1, le=32 * 2**20)] = 262_144
    webhook_calls_per_minute: Count = 600
    waiting_triggers: Count = 10_000
    concurrent_runs: Count = 3
    concurrent_scheduled_runs: Count = 10
    mail_poll_seconds: Count = 120
    mail_bytes: Count = 52_428_800
    operator_models: bool = False
    event_runs_per_hour: Count = 120
    batch_size: Annotated[int, Field(ge=1, le=100)] = 5
    event_wait_seconds: Count = 86_400
    scheduled_wait_seconds: Count = 3_600
    approval_wait_seconds: Count = 3_600
    deferred_approval_seconds: Count = 604_800
    failures_to_pause: Count = 5
    monthly_budget_usd: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    idle_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    history_days: Days = 90
    emails_per_day: Allowance = 200


class AccountLimits:
    """Turns the text of `accounts.limits` into that account's limits, once for each text."""

    def __init__(self, defaults: Limits) -> None:
        self._defaults = defaults
        self.of = lru_cache(maxsize=4096)(self._merge)

    def _merge(self, overrides: str) -> Limits:
        return self._defaults.model_copy(update=from_json(overrides))
