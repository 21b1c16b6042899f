"""Approvals. Each is seen by those who could be asked to decide it."""

from datetime import datetime
from types import SimpleNamespace
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import Select, and_, or_, select

from rota import approvals, tables
from rota.approvals import Decision, Kind
from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.db import Row, Transaction
from rota.problems import Problem, forbidden, not_found
from rota.service import Service
from rota.tables.agents_work import approvals as table
from rota.tables.agents_work import run_approvals
from rota_api import proposals
from rota_api.views import Asked, Page, Paging, View, matching, paged, unpurged

Status = Literal["pending", "approved", "denied", "expired", "cancelled"]
_Words = Annotated[str, Field(max_length=20_000)]
_routines = tables.routines.c


class Denying(Asked):
    note: _Words | None = None


class Approving(Denying):
    arguments: dict[str, Any] | None = None
    """In place of those on the card."""
    answer: _Words | None = None
    """To a question."""


class Several(Denying):
    ids: Annotated[list[str], Field(min_length=1, max_length=200)]


class ApprovalQuery(Paging):
    status: Status | None = None
    kind: Kind | None = None
    run_id: str | None = None
    routine_id: str | None = None
    conversation_id: str | None = None


class Proposed(View):
    instruction: str | None = None
    description: str | None = None
    next: list[str] = []
    timezone: str | None = None
    routine_id: str | None = None
    """The routine that it is about, or that approving it made."""


class Approval(View):
    id: str
    run_id: str
    routine_id: str | None
    routine_name: str | None
    conversation_id: str | None
    agent_id: str
    kind: Kind
    message: str
    tool: str | None
    effect: str | None
    arguments: dict[str, Any]
    asked_arguments: dict[str, Any] | None
    """What the agent asked for, if the approver edited it."""
    flags: list[str]
    proposal: Proposed | None
    count: int
    """How many runs asked for it."""
    waits: bool
    status: Status
    may_decide: bool
    expires_at: datetime
    decided_by: str | None
    decider_name: str | None
    decided_at: datetime | None
    note: str | None
    answer: str | None
    result: str | None
    created_at: datetime


class Refused(View):
    id: str
    code: str
    detail: str


class Decided(View):
    decided: list[Approval]
    refused: list[Refused]


async def listed(tx: Transaction, caller: Caller, query: ApprovalQuery) -> Page[Approval]:
    filters = query.model_dump(include={"status", "kind", "routine_id", "conversation_id"})
    wanted = matching(visible(caller), **filters)
    if query.run_id:
        merged = select(run_approvals.c.approval_id).filter_by(run_id=query.run_id)
        wanted = wanted.where(table.c.id.in_(merged))
    return await paged(tx, wanted, query, lambda row: _view(caller, row))


async def read(tx: Transaction, caller: Caller, approval_id: str) -> Approval:
    this = table.c.id == approval_id
    if row := await tx.row(visible(caller).where(this)):
        return _view(caller, row)
    if await tx.row(_all(caller).where(this)):
        raise forbidden("An approval is shown only to those who could be asked to decide it.")
    raise not_found("approval")


async def approve(service: Service, caller: Caller, approval_id: str, body: Body) -> Approval:
    """The first decision stands. A proposal is applied at once, or else stays pending."""
    asked = parsed(Approving, body)
    emails = await proposals.emails_for(service, caller, approval_id)
    async with service.db.begin() as tx:
        decision = Decision(True, asked.arguments, asked.answer, asked.note)
        approval = await approvals.decide(tx, approval_id, decision, by=caller)
        if approval.kind == "proposal":
            await proposals.apply(tx, caller, approval, emails)
        return await read(tx, caller, approval_id)


async def deny(service: Service, caller: Caller, approval_id: str, body: Body) -> Approval:
    decision = Decision(False, note=parsed(Denying, body).note)
    async with service.db.begin() as tx:
        await approvals.decide(tx, approval_id, decision, by=caller)
        return await read(tx, caller, approval_id)


async def approve_several(service: Service, caller: Caller, body: Body) -> Decided:
    """One that cannot be approved does not hold up the others."""
    return await _each(service, caller, body, approve)


async def deny_several(service: Service, caller: Caller, body: Body) -> Decided:
    return await _each(service, caller, body, deny)


def visible(caller: Caller) -> Select[Any]:
    in_own_chat = and_(table.c.routine_id.is_(None), table.c.member_id == caller.id)
    if caller.is_admin:
        return _all(caller).where(or_(table.c.kind != "proposal", in_own_chat))
    is_approver = _routines.config["approvers"].has_key(caller.id)
    return _all(caller).where(or_(_routines.created_by == caller.id, is_approver, in_own_chat))


def _all(caller: Caller) -> Select[Any]:
    return (
        select(
            table,
            _routines.name.label("routine_name"),
            _routines.created_by.label("creator_id"),
            _routines.config["approvers"].label("approvers"),
            tables.members.c.name.label("decider_name"),
        )
        .outerjoin(tables.members, tables.members.c.id == table.c.decided_by)
        .outerjoin(tables.routines, _routines.id == table.c.routine_id)
        .where(table.c.account_id == caller.account_id, unpurged(table.c.routine_id))
    )


async def _each(service: Service, caller: Caller, body: Body, decide: Any) -> Decided:
    caller.must_not_be_viewer()
    asked, answer = parsed(Several, body), Decided(decided=[], refused=[])
    for approval_id in dict.fromkeys(asked.ids):
        try:
            answer.decided.append(await decide(service, caller, approval_id, {"note": asked.note}))
        except Problem as problem:
            answer.refused.append(Refused(id=approval_id, code=problem.code, detail=problem.detail))
    return answer


def _view(caller: Caller, row: Row) -> Approval:
    routine = SimpleNamespace(created_by=row.creator_id, config={"approvers": row.approvers or []})
    refusal = approvals.refusal(caller, row, routine if row.routine_id else None)
    proposal = None
    if row.kind == "proposal":
        shown = {name: row.detail[name] for name in Proposed.model_fields if name in row.detail}
        proposal = Proposed.model_construct(**shown)
    return Approval.of(row, proposal=proposal, may_decide=row.status == "pending" and not refusal)
