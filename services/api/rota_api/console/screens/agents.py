"""Agents, with their knowledge and memory, and skills."""

from rota.connections import TOOL_KINDS
from rota_api import agents, knowledge, memory, skills
from rota_api.console import choices
from rota_api.console.pages import Context, Routes
from rota_api.console.screens.routines import suggestions
from rota_api.console.visits import Visit
from rota_api.named import NameQuery
from rota_api.views import Paging

routes = Routes()


@routes.page("/agents", "setup/agents.html")
async def listed(visit: Visit) -> Context:
    return {"agents": await agents.listed(visit.tx, visit.caller, visit.filters(NameQuery))}


@routes.page("/agents/{agent_id}/edit", "setup/agent_form.html")
@routes.page("/agents/new", "setup/agent_form.html")
async def form(visit: Visit, agent_id: str | None = None) -> Context:
    agent = await agents.read(visit.tx, visit.caller, agent_id) if agent_id else None
    visit.caller.must_be_admin("set up an agent")
    connections = await choices.usable_connections(visit)
    return {
        "agent": agent,
        "default_model": visit.tx.settings.model,
        "models": [
            f"{each.name}:{model}"
            for each in choices.of_kinds(connections, ["model"])
            for model in getattr(each, "prices", None) or [""]
        ],
        "tools": choices.of_kinds(connections, TOOL_KINDS),
        "members": await choices.all_members(visit),
    }


@routes.page("/agents/{agent_id}", "setup/agent.html")
async def one(visit: Visit, agent_id: str) -> Context:
    tx, caller = visit.tx, visit.caller
    return {
        "agent": await agents.read(tx, caller, agent_id),
        "names": {each.id: each.name for each in await choices.usable_connections(visit)},
        "documents": await visit.every(
            lambda tx, caller, query: knowledge.listed(tx, caller, agent_id, query), Paging
        ),
        "memories": await memory.listed(tx, caller, agent_id, visit.filters(Paging)),
        "suggestions": (await suggestions(visit, agent_id))[:4],
        "suggested_for": agent_id,
    }


@routes.page("/skills", "setup/skills.html")
async def all_skills(visit: Visit) -> Context:
    return {"skills": await skills.listed(visit.tx, visit.caller, visit.filters(NameQuery))}


@routes.page("/skills/new", "setup/skill.html")
async def new_skill(visit: Visit) -> Context:
    visit.caller.must_not_be_viewer()
    return {"skill": None}


@routes.page("/skills/{skill_id}", "setup/skill.html")
async def one_skill(visit: Visit, skill_id: str) -> Context:
    return {"skill": await skills.read(visit.tx, visit.caller, skill_id)}
