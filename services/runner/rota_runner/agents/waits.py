"""Stopping a run until a person decides, and finding out what they decided."""

from typing import Any

from sqlalchemy import select

from rota import approvals
from rota.approvals import Kind, Request
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.tables.agents_work import approvals as approvals_table
from rota_runner.agents.attempt import Attempt, Halt
from rota_runner.agents.record import Step
from rota_runner.work import Waiting

MAY_HAVE_LANDED = "It may have taken effect. Check, then approve to do it again, or deny to go on."


def card(kind: Kind, message: str, **fields: Any) -> Request:
    return Request(new_id("apr"), kind, message, **fields)


def wait_for(attempt: Attempt, key: str, request: Request) -> Halt:
    async def ask(tx: Transaction) -> None:
        await approvals.request(tx, attempt.run, request)

    about = {"tool": request.tool, "why": request.kind, "text": request.message}
    attempt.record.note("asked", call=key, approval_id=request.id, **about)
    return Halt(Waiting(request.message, ask))


async def standing(attempt: Attempt, key: str) -> tuple[Step | None, Row | None]:
    """A call's last step, and the approval if that step asked for one."""
    for step in reversed(attempt.record.of_call(key)):
        if step["kind"] != "asked":
            return step, None
        # A hand-over can store the entry of a wait that never began.
        if approval := await approval_by_id(attempt, step["approval_id"]):
            return step, approval
    return None, None


async def ask_if_in_doubt(attempt: Attempt) -> None:
    """Before all else, as nothing that fails on the way may leave a write in doubt unasked."""
    if intent := attempt.record.last("intent"):
        last, _ = await standing(attempt, intent["call"])
        if last is intent:
            raise cut_off(attempt, intent)


def cut_off(attempt: Attempt, intent: Step) -> Halt:
    call = {name: intent[name] for name in ("tool", "effect", "arguments")}
    # An edit of the arguments is checked when the call is made again.
    detail: dict[str, Any] = {"connection_id": intent.get("connection_id"), "parameters": {}}
    message = f"{intent['tool']} was cut off by a crash. {MAY_HAVE_LANDED}"
    return wait_for(attempt, intent["call"], card("unconfirmed", message, **call, detail=detail))


async def approval_by_id(attempt: Attempt, approval_id: str) -> Row | None:
    return await attempt.service.db.row(select(approvals_table).filter_by(id=approval_id))
