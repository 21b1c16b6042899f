"""Routines as members see them. A routine's URL and draft are for its creator and admins."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Select

from rota import tables
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.names import folded
from rota.problems import not_found
from rota.routines import RoutineConfig
from rota.routines.config import PausedReason, State
from rota.routines.describing import described
from rota.secrets import WrongKey
from rota.tables.mailwatch import watches
from rota_api import named
from rota_api.views import Page, matching, paged

_routines, _due = tables.routines.c, tables.due_times.c
_SECRETS = ("secrets", "verify_token")


class Routine(named.Named, RoutineConfig):
    start: dict[str, Any]  # type: ignore[assignment]
    expect: dict[str, Any]  # type: ignore[assignment]
    state: State
    paused_reason: PausedReason | None
    description: str
    """Its start, in words."""
    agent_name: str
    creator_name: str
    current_model: str
    """What its runs use: its own model, its agent's, or "endpoint"."""
    may_edit: bool
    """The caller is its creator, who can also run and resume it."""
    may_manage: bool
    """The caller can pause and delete it."""
    loop_runs: int | None
    next_run_at: datetime | None
    webhook_url: str | None
    last_checked_at: datetime | None
    inbox_problem: str | None
    conversation_id: str
    failures: int
    """In a row."""
    draft: dict[str, Any] | None
    """The fields that the draft changes."""


class RoutineQuery(named.NameQuery):
    state: State | None = None
    kind: str | None = None
    agent_id: str | None = None
    created_by: str | None = None
    q: str | None = None
    """Part of the name."""


async def listed(tx: Transaction, caller: Caller, query: RoutineQuery) -> Page[Routine]:
    filters = query.model_dump(include={"state", "kind", "agent_id", "created_by"})
    wanted = matching(query.narrow(shown(caller)), **filters)
    if query.q:
        wanted = wanted.where(_routines.folded_name.contains(folded(query.q), autoescape=True))
    return await paged(tx, wanted, query, lambda row: view(tx, caller, row))


async def read(tx: Transaction, caller: Caller, routine_id: str) -> Routine:
    row = await tx.row(shown(caller).where(_routines.id == routine_id))
    if row is None:
        raise not_found("routine")
    return view(tx, caller, row)


def shown(caller: Caller) -> Select[Any]:
    """The account's routines, with all that `view` needs."""
    agents, members = tables.agents, tables.members
    return (
        finding.live(tables.routines, caller)
        .add_columns(
            agents.c.name.label("agent_name"),
            agents.c.config["model"].astext.label("agent_model"),
            agents.c.config["endpoint"]["url"].astext.is_not(None).label("has_endpoint"),
            _due.fired,
            members.c.name.label("creator_name"),
            _due.next_due_at.label("next_run_at"),
            watches.c.checked_at.label("last_checked_at"),
            watches.c.problem.label("inbox_problem"),
        )
        .join(agents, agents.c.id == _routines.agent_id)
        .join(members, members.c.id == _routines.created_by)
        .outerjoin(tables.due_times, _due.routine_id == _routines.id)
        .outerjoin(watches, watches.c.connection_id == _routines.inbox_id)
    )


def view(tx: Transaction, caller: Caller, row: Row) -> Routine:
    fields = {"start": {"kind": row.kind}, **row.config, "webhook_url": None, "draft": None}
    if row.kind == "webhook":
        fields["start"] = fields["start"] | {"verify": None}
    if (watched := fields["start"].get("only_if_changed")) and not caller.oversees(row.created_by):
        # A feed's query often holds its key.
        shown = watched | {"url": watched["url"].partition("?")[0]}
        fields["start"] = fields["start"] | {"only_if_changed": shown}
    # One routine that cannot be opened must not hide the list.
    with suppress(WrongKey):
        if row.verify:
            fields["start"]["verify"] = _without_secrets(from_json(tx.secrets.open(row.verify)))
        if row.webhook_token and caller.oversees(row.created_by):
            token = tx.secrets.open(row.webhook_token)
            fields["webhook_url"] = f"{tx.settings.hooks_url}/hooks/{token}"
        if row.draft and caller.oversees(row.created_by):
            fields["draft"] = _without_secrets(drafted(tx, row))
    if row.inbox_problem and not caller.oversees(row.created_by):
        fields["inbox_problem"] = "Its creator and admins can see why."  # It can quote the server.
    model = fields.get("model") or row.agent_model or tx.settings.model
    return Routine.of(
        row,
        **fields,
        description=described(fields["start"], tx.now),
        current_model="endpoint" if row.has_endpoint else model,
        may_edit=caller.role != "viewer" and caller.id == row.created_by,
        may_manage=caller.role != "viewer" and caller.oversees(row.created_by),
        loop_runs=row.fired if row.kind == "loop" else None,
    )


def drafted(tx: Transaction, routine: Row) -> dict[str, Any]:
    return dict(from_json(tx.secrets.open(routine.draft))) if routine.draft else {}


def _without_secrets(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _without_secrets(value) if isinstance(value, dict) else value
        for name, value in fields.items()
        if name not in _SECRETS
    }
