"""Deciding an approval. The first decision stands.

Lock in this order, as a runner does: the run, then its approval.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import select, update

from rota import problems, runs, tables, triggers
from rota.approvals.requesting import announce
from rota.db import Row, Transaction
from rota.tables.agents_work import approvals
from rota.text import storable
from rota.tools.tool import fault_in

ARGUMENT_BYTES = 2**20
_EDITABLE = ("action", "unconfirmed", "proposal")


class Decision(NamedTuple):
    approves: bool
    arguments: dict[str, Any] | None = None
    answer: str | None = None
    note: str | None = None


def refusal(member: Row, approval: Row, routine: Row | None) -> str | None:
    """Why this member may not decide it, or None if they may."""
    if member.role == "viewer":
        return "A viewer decides nothing."
    if approval.kind == "proposal":
        is_theirs = member.id == approval.member_id
        return None if is_theirs else "Only the member it was proposed to can decide a proposal."
    if member.role == "admin":
        return None
    if approval.effect == "spend":
        return "Only an admin can decide a spend."
    deciders = [routine.created_by, *routine.config["approvers"]] if routine else []
    if member.id in (deciders or [approval.member_id]):
        return None
    return "Only the routine's creator, its approvers and admins can decide this."


async def decide(tx: Transaction, approval_id: str, decision: Decision, by: Row) -> Row:
    """Raises a Problem, having changed nothing. The caller applies an approved proposal."""
    column = approvals.c
    this = select(approvals).where(column.id == approval_id, column.account_id == by.account_id)
    if (approval := await tx.row(this)) is None:
        raise problems.not_found("approval")
    routine = await tx.row(select(tables.routines).filter_by(id=approval.routine_id))
    if why := refusal(by, approval, routine):
        raise problems.forbidden(why)
    run = await tx.row(select(tables.runs).filter_by(id=approval.run_id).with_for_update())
    approval = await tx.row(this.with_for_update())
    assert approval
    is_moot = run is None or (approval.waits and run.status != "waiting")
    if approval.status != "pending" or approval.expires_at <= tx.now or is_moot:
        lapsed = "cancelled" if is_moot else "expired"
        status = lapsed if approval.status == "pending" else approval.status
        raise problems.conflict("already_decided", f"This approval is already {status}.")

    statement = update(approvals).where(column.id == approval_id).returning(approvals)
    changes = _changes(approval, decision)
    approval = await tx.row(statement.values(decided_by=by.id, decided_at=tx.now, **changes))
    assert approval
    announce(tx, approval)
    if approval.waits:
        await runs.go_on(tx, approval.run_id)
    elif decision.approves and approval.kind == "action":
        _queue_call(tx, approval, run, routine)
    return approval


async def decide_each(
    tx: Transaction, approval_ids: Sequence[str], decision: Decision, by: Row
) -> dict[str, Row | problems.Problem]:
    """One that cannot be decided does not keep the others from it."""
    outcomes: dict[str, Row | problems.Problem] = {}
    for approval_id in sorted(set(approval_ids)):
        try:
            outcomes[approval_id] = await decide(tx, approval_id, decision, by)
        except problems.Problem as problem:
            outcomes[approval_id] = problem
    return outcomes


def record_result(tx: Transaction, approval_id: str, result: str) -> None:
    """Say on the card what came of approving it."""
    tx.change(approvals, approval_id, result=result)


def _changes(approval: Row, decision: Decision) -> dict[str, Any]:
    changes: dict[str, Any] = {"note": decision.note and storable(decision.note)}
    if not decision.approves:
        return changes | {"status": "denied"}
    if approval.kind == "question":
        if not (decision.answer or "").strip():
            raise problems.invalid({"answer": "A question needs an answer. Deny it to give none."})
        changes["answer"] = storable(decision.answer or "")
    if decision.arguments is not None and decision.arguments != approval.arguments:
        if fault := _fault_in_edit(approval, decision.arguments):
            raise problems.invalid({"arguments": fault})
        changes |= {"arguments": decision.arguments, "asked_arguments": approval.arguments}
    return changes | {"status": "approved"}


def _fault_in_edit(approval: Row, arguments: dict[str, Any]) -> str | None:
    if approval.kind not in _EDITABLE or "parameters" not in approval.detail:
        return "This approval has no arguments that can be edited."
    try:
        if len(to_json(arguments)) > ARGUMENT_BYTES:
            return f"Arguments are at most {ARGUMENT_BYTES:,} bytes."
    except ValueError:
        return "The arguments are not valid JSON text, or nest too deeply."
    return fault_in(arguments, approval.detail["parameters"])


def _queue_call(tx: Transaction, approval: Row, run: Row, routine: Row | None) -> None:
    call = {"approval_id": approval.id, "tool": approval.tool, "arguments": approval.arguments}
    triggers.start(
        tx,
        "approval",
        account_id=approval.account_id,
        routine_id=approval.routine_id,
        queue_id=None,
        agent_id=approval.agent_id,
        member_id=routine.created_by if routine else approval.member_id,
        conversation_id=approval.conversation_id,
        input=to_json(call),
        plan=run.plan,
        options={"approval_id": approval.id},
        hops=run.hops,
        traceparent=run.traceparent,
    )
