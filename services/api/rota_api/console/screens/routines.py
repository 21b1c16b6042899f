"""The list of routines, one routine, and the form that makes or edits it."""

from typing import Any, get_args

from starlette.requests import Request
from starlette.responses import Response

from rota import tables
from rota.checks import creators
from rota.connections import DESTINATION_KINDS, INBOX_KINDS
from rota.names import folded
from rota.routines import RoutineConfig
from rota.routines.config import Effort
from rota.webhooks import Scheme
from rota_api import routines, runs, templates
from rota_api.console import choices, outcomes, words
from rota_api.console.pages import Context, Routes, redirect
from rota_api.console.visits import Visit
from rota_api.routines import reading
from rota_api.views import Page, matching, paged

routes = Routes()

_RECENT_RUNS = 6
_SUGGESTIONS = 3


@routes.open("GET", "/")
async def home(_request: Request) -> Response:
    return redirect("/routines")


@routes.page("/routines", "routines/list.html")
async def listed(visit: Visit) -> Context:
    mine, team = await _section(visit, "mine"), await _section(visit, "team")
    shown, agents = [*mine.items, *team.items], await choices.all_agents(visit)
    taken = {routine.name for routine in shown}
    agent_id = next((each.id for each in agents.values() if each.may_use), None)
    fitting = await suggestions(visit, agent_id) if agent_id and not mine.next_cursor else []
    return {
        "mine": mine,
        "team": team,
        "agents": agents,
        "strips": await outcomes.recent(visit.tx, [routine.id for routine in shown]),
        "suggestions": [each for each in fitting if each.name not in taken][:_SUGGESTIONS],
        "suggested_for": agent_id,
    }


@routes.page("/routines/new", "routines/form.html")
async def new(visit: Visit) -> Context:
    visit.caller.must_not_be_viewer()
    config = RoutineConfig.model_construct().model_dump(warnings=False)  # type: ignore[call-arg]
    config |= {"name": "", "instruction": "", "start": {"kind": "schedule"}}
    config["agent_id"] = visit.query("agent_id") or None
    for template in await suggestions(visit, None):
        if template.id == visit.query("template"):
            config |= template.model_dump(include={"name", "instruction", "start"})
    return await _form(visit, None, config)


@routes.page("/routines/{routine_id}", "routines/overview.html")
async def overview(visit: Visit, routine_id: str) -> Context:
    context = await about(visit, routine_id)
    routine, members = context["routine"], await choices.all_members(visit)
    named: list[Any] = [*members]
    if routine.skill_id:
        named += await choices.all_skills(visit)
    if routine.channel_id:
        named += await choices.all_channels(visit)
    if routine.deliver_to or routine.start["kind"] == "email":
        named += await choices.usable_connections(visit)
    recent = runs.RunQuery(routine_id=routine.id, limit=_RECENT_RUNS)
    return context | {
        "names": {each.id: each.name for each in named},
        "has_a_person": any(m.id == routine.created_by and not m.is_service for m in members),
        "has_mail": bool(visit.tx.settings.smtp_url),
        "service_members": [each for each in members if each.is_service and each.role != "viewer"],
        "runs": await runs.listed(visit.tx, visit.caller, recent),
    }


@routes.page("/routines/{routine_id}/edit", "routines/form.html")
async def edit(visit: Visit, routine_id: str) -> Context:
    await creators.own(visit.tx, visit.caller, routine_id, "edit", lock=False)
    routine = await routines.read(visit.tx, visit.caller, routine_id)
    draft = routine.draft or {}
    start = draft.get("start", {})
    # A drafted start that names its kind replaces the live one, all but its signature check.
    kept = {"verify": routine.start.get("verify")} if "kind" in start else routine.start
    return await _form(visit, routine, dict(routine) | draft | {"start": kept | start})


async def about(visit: Visit, routine_id: str) -> Context:
    """What every tab of a routine shows."""
    routine = await routines.read(visit.tx, visit.caller, routine_id)
    return {
        "routine": routine,
        "agent": (await choices.all_agents(visit)).get(routine.agent_id),
        "may_read": visit.caller.oversees(routine.created_by),
    }


async def suggestions(visit: Visit, agent_id: str | None) -> list[templates.Template]:
    return await visit.every(templates.listed, templates.TemplateQuery, agent_id=agent_id)


async def _section(visit: Visit, whose: str) -> Page[routines.Routine]:
    tx, caller = visit.tx, visit.caller
    cursor = visit.query(whose) or None
    query = visit.filters(routines.RoutineQuery, "q", "state", "agent_id", cursor=cursor)
    column = tables.routines.c
    is_mine = column.created_by == caller.id
    wanted = matching(reading.shown(caller), state=query.state, agent_id=query.agent_id).where(
        is_mine if whose == "mine" else ~is_mine,
        column.folded_name.contains(folded(query.q or ""), autoescape=True),
    )
    return await paged(tx, wanted, query, lambda row: reading.view(tx, caller, row))


async def _form(visit: Visit, routine: routines.Routine | None, config: Context) -> Context:
    agents = (await choices.all_agents(visit)).values()
    connections = await choices.usable_connections(visit)
    people = [each for each in await choices.all_members(visit) if not each.is_service]
    return {
        "routine": routine,
        "config": config,
        "agents": [(each.id, choices.agent_label(each)) for each in agents if each.may_use],
        "skills": await choices.all_skills(visit),
        "channels": await choices.all_channels(visit),
        "inboxes": choices.of_kinds(connections, INBOX_KINDS),
        "destinations": choices.of_kinds(connections, DESTINATION_KINDS),
        "approvers": [e for e in people if e.id != visit.caller.id and e.role != "viewer"],
        "efforts": [(each, words.label(each)) for each in get_args(Effort)],
        "schemes": [(each, words.label(each)) for each in get_args(Scheme)],
    }
