"""What each event says. None of it is a secret, an input or a result.

Unknown fields are ignored, and statuses and reasons are plain strings, so that a subscriber
keeps working when a later release adds one.
"""

from pydantic import BaseModel


class Data(BaseModel):
    account_id: str


class TriggerData(Data):
    routine_id: str | None
    trigger_id: str
    kind: str


class RunData(Data):
    routine_id: str | None
    routine_name: str | None
    run_id: str
    sequence: int
    manual: bool
    dry_run: bool
    status: str
    reason: str | None


class FinishedRunData(RunData):
    cost_usd: float | None


class ApprovalData(Data):
    routine_id: str | None
    run_id: str
    approval_id: str
    kind: str
    tool: str | None
    effect: str | None
    status: str


class RoutineData(Data):
    routine_id: str
    routine_name: str
    kind: str
    version: int
    state: str
    paused_reason: str | None
    deleted: bool


class ConnectionData(Data):
    connection_id: str
    connection_name: str
    kind: str
