"""Applying an approved proposal, as its member and through the API's own functions."""

from sqlalchemy import select

from rota import approvals, conversations, tables
from rota.approvals.proposals import Change, approved_change
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.service import Service
from rota.tables.agents_work import approvals as table
from rota_api import routines
from rota_api.routines import running

Emails = dict[str, running.Input | None]

_DONE = {
    "create": "Created",
    "update": "Changed",
    "pause": "Paused",
    "resume": "Resumed",
    "run": "Started a run of",
    "delete": "Deleted",
}


async def emails_for(service: Service, caller: Caller, approval_id: str) -> Emails:
    """Running an email routine takes its latest email, which no transaction may wait for."""
    theirs = {"id": approval_id, "member_id": caller.id, "status": "pending"}
    wanted = select(table.c.detail).filter_by(kind="proposal", tool="run_routine", **theirs)
    async with service.db.begin() as tx:
        routine_id = (await tx.value(wanted) or {}).get("routine_id")
        routine = await finding.one(tx, caller, tables.routines, routine_id)
    if routine and routine.kind == "email" and routine.created_by == caller.id:
        return {routine.id: await running.latest_email(service, routine)}
    return {}


async def apply(tx: Transaction, caller: Caller, approval: Row, emails: Emails) -> None:
    change = await approved_change(tx, approval)
    routine_id, name = await _make(tx, caller, change, emails)
    outcome = f'{_DONE[change.action]} the routine "{name}".'
    approvals.record_result(tx, approval.id, outcome)
    tx.change(table, approval.id, detail=approval.detail | {"routine_id": routine_id})
    if approval.conversation_id and not approval.waits:
        about = {"author_id": approval.agent_id, "routine_id": routine_id}
        conversations.post(tx, approval.conversation_id, "note", outcome, **about)


async def _make(tx: Transaction, caller: Caller, change: Change, emails: Emails) -> tuple[str, str]:
    if change.routine is None:
        made = await routines.create(tx, caller, change.body)
        return made.id, made.name
    routine_id, name = change.routine.id, change.routine.name
    match change.action:
        case "update":
            name = (await routines.edit(tx, caller, routine_id, change.body)).name
        case "pause":
            await routines.pause(tx, caller, routine_id)
        case "resume":
            await routines.resume(tx, caller, routine_id)
        case "run":
            await running.queue(tx, caller, routine_id, emails.get(routine_id))
        case "delete":
            await routines.delete(tx, caller, routine_id)
    return routine_id, name
