"""What a member can choose from in a form, and the names behind IDs."""

from collections.abc import Collection
from typing import Any

from rota_api import agents, connections, conversations, members, skills
from rota_api.console import words
from rota_api.console.visits import Visit
from rota_api.named import NameQuery
from rota_api.views import Paging


async def all_agents(visit: Visit) -> dict[str, agents.Agent]:
    """By ID, oldest first."""
    return {each.id: each for each in reversed(await visit.every(agents.listed, NameQuery))}


async def all_members(visit: Visit) -> list[members.Member]:
    return await visit.every(members.listed, Paging)


async def all_skills(visit: Visit) -> list[skills.Skill]:
    return await visit.every(skills.listed, NameQuery)


async def all_channels(visit: Visit) -> list[conversations.Conversation]:
    return await visit.every(conversations.listed, conversations.ConversationQuery, kind="channel")


async def usable_connections(visit: Visit) -> list[connections.Connection]:
    visible = await visit.every(connections.listed, connections.ConnectionQuery)
    return [each for each in visible if visit.caller.may_use_connection(each)]


def of_kinds(found: list[connections.Connection], kinds: Collection[str]) -> list[Any]:
    return [each for each in found if each.kind in kinds]


def agent_label(agent: agents.Agent) -> str:
    return f"{agent.name} · {words.model(agent.current_model)}"


async def places(visit: Visit, cards: Collection[Any]) -> dict[str, Any] | None:
    """The agents and channels that a proposal can name, if one of these cards can be edited."""
    if not any(card.kind == "proposal" and card.may_decide for card in cards):
        return None
    usable = [each for each in (await all_agents(visit)).values() if each.may_use]
    return {
        "agents": [(each.name, agent_label(each)) for each in usable],
        "channels": [(each.name, each.name) for each in await all_channels(visit)],
    }
