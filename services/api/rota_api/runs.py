"""Runs. Every member sees statuses; results are for a routine's creator and admins."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Select, func, select

from rota import approvals, runs, tables
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.problems import conflict, forbidden, not_found
from rota.runs import Ending, Status
from rota_api.views import Page, Period, View, matching, newest, page, unpurged

_runs, _routines = tables.runs.c, tables.routines.c
# The sentences of these are Rota's own. Others can quote an agent, a tool or an input.
_PLAIN_STATUSES = ("queued", "skipped", "stopped")
_DELIVERIES = """
    SELECT run_id, kind, "to", status, message FROM deliveries
    WHERE run_id = ANY(%(ids)s) ORDER BY id
"""


class Delivery(View):
    kind: str
    to: str
    status: str
    message: str | None


class Run(View):
    id: str
    routine_id: str | None
    routine_name: str | None
    agent_id: str
    member_id: str
    kind: str
    status: Status
    reason: str | None
    message: str | None
    result: str | None
    trigger_ids: list[str]
    manual: bool
    dry_run: bool
    attempt: int
    planned_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    model: str | None
    effort: str | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    conversation_id: str | None
    approval_ids: list[str]
    deliveries: list[Delivery]
    may_read: bool
    """Whether the caller may see its result, input, transcript and files."""


class RunQuery(Period):
    routine_id: str | None = None
    status: Status | None = None


async def listed(tx: Transaction, caller: Caller, query: RunQuery) -> Page[Run]:
    wanted = matching(visible(caller), routine_id=query.routine_id, status=query.status)
    rows, cursor = await newest(tx, wanted.where(*query.bounds(_runs.id, "run")), query)
    return page(await views(tx, caller, rows), cursor)


async def read(tx: Transaction, caller: Caller, run_id: str) -> Run:
    [run] = await views(tx, caller, [await find(tx, caller, run_id)])
    return run


async def stop(tx: Transaction, caller: Caller, run_id: str) -> Run:
    """Stop a run that is queued, running or waiting."""
    run = await find(tx, caller, run_id)
    if not caller.oversees(run.owner_id):
        raise forbidden("Only the member whose run it is, or an admin, can stop it.")
    caller.must_not_be_viewer()
    if await runs.end(tx, run.id, Ending("stopped", "by_member", f"{caller.name} stopped it.")):
        await approvals.cancel(tx, run_id=run.id)
    stopped = await read(tx, caller, run_id)
    if stopped.status != "stopped":
        raise conflict("already_finished", f"The run has already ended as {stopped.status}.")
    return stopped


def visible(caller: Caller) -> Select[Any]:
    owner = func.coalesce(_routines.created_by, _runs.member_id).label("owner_id")
    return (
        select(tables.runs, _routines.name.label("routine_name"), owner)
        .outerjoin(tables.routines, _routines.id == _runs.routine_id)
        .where(_runs.account_id == caller.account_id, unpurged(_runs.routine_id))
    )


async def find(tx: Transaction, caller: Caller, run_id: str) -> Row:
    run = await tx.row(visible(caller).where(_runs.id == run_id))
    if run is None:
        raise not_found("run")
    return run


async def readable(tx: Transaction, caller: Caller, run_id: str) -> Row:
    run = await find(tx, caller, run_id)
    if not _may_read(caller, run):
        whom = "the routine's creator and admins" if run.routine_id else "the member who chatted"
        raise forbidden(f"What this run did is shown only to {whom}.")
    return run


async def views(tx: Transaction, caller: Caller, rows: Sequence[Row]) -> list[Run]:
    ids = [row.id for row in rows]
    asked = await approvals.ids_by_run(tx, ids)
    sent: defaultdict[str, list[Delivery]] = defaultdict(list)
    for delivery in await tx.rows(_DELIVERIES, ids=ids):
        sent[delivery.run_id].append(Delivery.of(delivery))
    return [_view(caller, row, asked[row.id], sent[row.id]) for row in rows]


def _may_read(caller: Caller, run: Row) -> bool:
    return caller.oversees(run.owner_id) if run.routine_id else bool(caller.id == run.owner_id)


def _view(caller: Caller, row: Row, approval_ids: list[str], deliveries: list[Delivery]) -> Run:
    run = Run.of(
        row,
        manual=row.kind == "manual",
        approval_ids=approval_ids,
        deliveries=deliveries,
        may_read=_may_read(caller, row),
    )
    if not run.may_read:
        run.result, run.deliveries = None, []
        run.message = run.message if run.status in _PLAIN_STATUSES else None
    return run
