"""What an agent can propose in chat, and the API request that each proposal stands for."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, ValidationError
from sqlalchemy import Table, func, select

from rota import problems, tables
from rota.db import Row, Transaction
from rota.names import Config, folded

_Schedule = Annotated[
    dict[str, Any],
    Field(
        description=(
            'One of {"kind":"weekly","days":["mon","thu"],"times":["07:00"]}, '
            '{"kind":"monthly","days":[1,-1],"times":["09:00"]}, '
            '{"kind":"every","minutes":120,"between":["09:00","17:00"]}, '
            '{"kind":"once","at":"2030-06-04T16:00"}, {"kind":"cron","expression":"0 8 * * 1-5"}, '
            '{"kind":"rrule","rule":"FREQ=WEEKLY;BYDAY=FR;BYHOUR=16;BYMINUTE=0"}. '
            'Times are in the member\'s zone unless it has a "timezone".'
        )
    ),
]
_Instruction = Annotated[
    str, Field(description="Complete in itself: the routine's runs never see this chat.")
]


class _Placed(Config):
    agent: Annotated[str | None, Field(description="Another agent's name")] = None
    channel: Annotated[str | None, Field(description="A channel to post results in")] = None


class _New(_Placed):
    name: str
    instruction: _Instruction
    suggested: Annotated[bool, Field(description="True if the member did not ask for it")] = False


class NewRoutine(_New):
    schedule: _Schedule


class NewLoop(_New):
    every_seconds: int
    max_runs: int = 10


class OneRoutine(Config):
    routine: Annotated[str, Field(description="The routine's name")]


class RoutineEdit(OneRoutine, _Placed):
    name: str | None = None
    instruction: _Instruction | None = None
    schedule: _Schedule | None = None


Action = Literal["create", "update", "pause", "resume", "run", "delete"]

TOOLS: dict[str, tuple[Action, type[Config], str]] = {
    "create_routine": ("create", NewRoutine, "a routine that runs on a schedule"),
    "start_loop_routine": ("create", NewLoop, "a loop that repeats until its work is done"),
    "update_routine": ("update", RoutineEdit, "a change to a routine"),
    "pause_routine": ("pause", OneRoutine, "pausing a routine"),
    "resume_routine": ("resume", OneRoutine, "resuming a routine"),
    "run_routine": ("run", OneRoutine, "running a routine now"),
    "delete_routine": ("delete", OneRoutine, "deleting a routine"),
}


class Change(NamedTuple):
    action: Action
    routine: Row | None  # None when it is to be created.
    body: dict[str, Any]  # For `POST /v1/routines`, or `PATCH` on the routine.


async def approved_change(tx: Transaction, approval: Row) -> Change:
    """What to do for an approved proposal, as its member. Raises a Problem."""
    asked = approval.asked_arguments or approval.arguments
    arguments = dict(approval.arguments)
    # The routine on the card, even if its name has since passed to another.
    if "routine_id" in approval.detail and arguments.get("routine") == asked["routine"]:
        arguments["routine"] = approval.detail["routine_id"]
    return await change_of(tx, approval.account_id, approval.agent_id, approval.tool, arguments)


async def change_of(
    tx: Transaction, account_id: str, agent_id: str, tool: str, arguments: dict[str, Any]
) -> Change:
    action, shape, _ = TOOLS[tool]
    try:
        given = shape.model_validate(arguments).model_dump(exclude_none=True)
    except ValidationError as error:
        raise problems.invalid(faults_of(error)) from None
    body: dict[str, Any] = {
        field: given[field] for field in ("name", "instruction") if field in given
    }
    if action == "create":
        body["agent_id"] = agent_id
    if name := given.get("agent"):
        body["agent_id"] = (await _named(tx, tables.agents, account_id, name)).id
    if name := given.get("channel"):
        body["channel_id"] = await _channel_named(tx, account_id, name)
    routine = None
    if "routine" in given:
        routine = await _named(tx, tables.routines, account_id, given["routine"])
    if "schedule" in given:
        start = routine.config["start"] if routine and routine.kind == "schedule" else {}
        body["start"] = {**start, "kind": "schedule", "schedule": given["schedule"]}
    if shape is NewLoop:
        body["start"] = {"kind": "loop"} | {k: given[k] for k in ("every_seconds", "max_runs")}
    return Change(action, routine, body)


def faults_of(error: ValidationError) -> dict[str, str]:
    return {".".join(map(str, each["loc"])): f"{each['msg']}." for each in error.errors()[:10]}


async def _named(tx: Transaction, table: Table, account_id: str, name: str) -> Row:
    live = select(table).filter_by(account_id=account_id, deleted_at=None)
    row = await tx.row(live.where((table.c.folded_name == folded(name)) | (table.c.id == name)))
    if row is None:
        noun = table.name.removesuffix("s")
        raise problems.invalid({noun: f'There is no {noun} named "{name}".'})
    return row


async def _channel_named(tx: Transaction, account_id: str, name: str) -> str:
    column, plain = tables.conversations.c, name.strip().removeprefix("#")
    channels = select(column.id).filter_by(account_id=account_id, kind="channel", deleted_at=None)
    is_named = func.lower(func.ltrim(column.name, "#")) == func.lower(plain)
    if channel_id := await tx.value(channels.where(is_named | (column.id == name))):
        return str(channel_id)
    raise problems.invalid({"channel": f'There is no channel named "{plain}".'})
