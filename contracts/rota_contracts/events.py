"""Every event, as CloudEvents 1.0 in structured JSON."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import BaseModel, Field, TypeAdapter

from rota_contracts.data import (
    ApprovalData,
    ConnectionData,
    Data,
    FinishedRunData,
    RoutineData,
    RunData,
    TriggerData,
)
from rota_contracts.streams import EVENTS, TRIGGERS, WORK, Stream


class Event(BaseModel):
    stream: ClassVar[Stream] = EVENTS

    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str = "/rota"
    type: str
    time: datetime
    data: Data

    @classmethod
    def subject(cls, account_id: str = "*") -> str:
        """The NATS subject of this event for one account, or for all."""
        name: str = cls.__pydantic_fields__["type"].default
        return f"{name.rpartition('.')[0]}.{account_id}"


class TriggerAccepted(Event):
    """A due time, call, email, manual start, approval or chat message will get a run."""

    stream = TRIGGERS
    type: Literal["rota.trigger.accepted.v1"] = "rota.trigger.accepted.v1"
    data: TriggerData


class RunStarted(Event):
    """A run began, or went on after a wait or a crash."""

    type: Literal["rota.run.started.v1"] = "rota.run.started.v1"
    data: RunData


class RunWaiting(Event):
    """A run waits for a person."""

    type: Literal["rota.run.waiting.v1"] = "rota.run.waiting.v1"
    data: RunData


class RunFinished(Event):
    """A run reached a final status, whether or not it ever started."""

    type: Literal["rota.run.finished.v1"] = "rota.run.finished.v1"
    data: FinishedRunData


class RunStopRequested(Event):
    """A running run was stopped, and its runner is to let go of it."""

    type: Literal["rota.run.stop_requested.v1"] = "rota.run.stop_requested.v1"
    data: RunData


class ApprovalRequested(Event):
    """A run needs a person to decide something."""

    type: Literal["rota.approval.requested.v1"] = "rota.approval.requested.v1"
    data: ApprovalData


class ApprovalDecided(Event):
    """An approval is no longer pending."""

    type: Literal["rota.approval.decided.v1"] = "rota.approval.decided.v1"
    data: ApprovalData


class RoutineChanged(Event):
    """A routine was created, edited or deleted, or changed its state."""

    type: Literal["rota.routine.changed.v1"] = "rota.routine.changed.v1"
    data: RoutineData


class RoutinePaused(Event):
    """A member or Rota paused a routine."""

    type: Literal["rota.routine.paused.v1"] = "rota.routine.paused.v1"
    data: RoutineData


class ConnectionFailed(Event):
    """A connection stopped working."""

    type: Literal["rota.connection.failed.v1"] = "rota.connection.failed.v1"
    data: ConnectionData


class WorkReady(Event):
    """Internal: there is work that the sender cannot take itself."""

    stream = WORK
    type: Literal["rota.work.ready.v1"] = "rota.work.ready.v1"
    data: Data


AnyEvent = (
    TriggerAccepted
    | RunStarted
    | RunWaiting
    | RunFinished
    | RunStopRequested
    | ApprovalRequested
    | ApprovalDecided
    | RoutineChanged
    | RoutinePaused
    | ConnectionFailed
    | WorkReady
)
EVENT_TYPES: tuple[type[Event], ...] = get_args(AnyEvent)

_ANY_EVENT: TypeAdapter[AnyEvent] = TypeAdapter(Annotated[AnyEvent, Field(discriminator="type")])


def parse(message: bytes | str) -> AnyEvent:
    """Read a message's body as the event that its `type` names."""
    return _ANY_EVENT.validate_json(message)
