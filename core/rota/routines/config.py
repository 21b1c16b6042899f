"""A routine's settings, and the four kinds of start."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from rota.expressions import Expression
from rota.inboxes.filters import Senders, SubjectWords
from rota.names import Config, Name, Pasted
from rota.schedules import Schedule
from rota.webhooks import CallExpression, Verify

State = Literal["draft", "active", "paused", "ended"]
PausedReason = Literal["by_member", "failures", "idle", "broken"]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Instruction = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)
]
_Ids = Annotated[list[str], Field(max_length=50)]
_Seconds = Annotated[int, Field(ge=1, le=366 * 86_400)]


class OnlyIfChanged(Config):
    url: Pasted
    select: Expression | None = None


class ScheduleStart(Config):
    kind: Literal["schedule"]
    schedule: Schedule
    overlap: Literal["skip", "queue"] = "skip"
    catch_up: Literal["latest", "all", "none"] = "latest"
    only_if_changed: OnlyIfChanged | None = None


class WebhookStart(Config):
    kind: Literal["webhook"]
    verify: Verify | None = None  # Stored sealed, apart from the rest.
    filter: CallExpression | None = None
    delivery_id: CallExpression | None = None
    debounce_seconds: Annotated[float, Field(ge=0, le=3600)] = 0


class EmailStart(Config):
    kind: Literal["email"]
    connection_id: str
    senders: Senders = []
    subject_words: SubjectWords = []
    include_automated: bool = False
    require_dmarc: bool = False


class LoopStart(Config):
    kind: Literal["loop"]
    every_seconds: Annotated[int, Field(ge=1, le=86_400)]
    max_runs: Annotated[int, Field(ge=1, le=48)] = 10


Start = Annotated[
    ScheduleStart | WebhookStart | EmailStart | LoopStart, Field(discriminator="kind")
]


class Expectations(Config):
    tools: _Ids = []
    finish_within_seconds: _Seconds | None = None
    trigger_every_seconds: _Seconds | None = None


class RoutineConfig(Config):
    name: Name
    instruction: Instruction
    agent_id: str
    start: Start
    skill_id: str | None = None
    model: Annotated[Pasted, Field(min_length=1, max_length=200)] | None = None
    effort: Effort | None = None
    context: Literal["fresh", "continue"] = "fresh"
    approval_mode: Literal["defer", "wait"] = "defer"
    max_run_seconds: Annotated[int, Field(ge=1, le=7200)] = 1800
    max_steps: Annotated[int, Field(ge=1, le=1000)] = 50
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000_000)] = 2_000_000
    max_cost_usd: Annotated[float, Field(gt=0, le=1_000_000)] | None = 5
    batch_size: Annotated[int, Field(ge=1, le=100)] | None = None
    approvers: _Ids = []
    channel_id: str | None = None
    deliver_to: _Ids = []
    notify: Literal["auto", "always", "failures", "never"] = "auto"
    expect: Expectations = Expectations()

    def stored(self) -> dict[str, Any]:
        """As JSON, without the webhook's secrets."""
        return self.model_dump(mode="json", exclude={"start": {"verify"}})
