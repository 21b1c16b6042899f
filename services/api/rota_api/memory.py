"""What an agent remembers for the caller. Nobody else sees it."""

from datetime import datetime

from sqlalchemy import select

from rota import memory, tables
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Transaction
from rota.tables.agents_work import memories
from rota_api.views import Page, Paging, View, paged


class Memory(View):
    id: str
    text: str
    kept_for: str | None
    """The one routine or conversation that may read it, if it followed outside content."""
    run_id: str | None
    created_at: datetime


async def listed(tx: Transaction, caller: Caller, agent_id: str, query: Paging) -> Page[Memory]:
    agent = await finding.find(tx, caller, tables.agents, agent_id)
    theirs = select(memories).filter_by(agent_id=agent.id, member_id=caller.id)
    return await paged(tx, theirs, query, Memory.of)


async def delete(tx: Transaction, caller: Caller, agent_id: str, memory_id: str) -> None:
    agent = await finding.find(tx, caller, tables.agents, agent_id)
    await memory.remove(tx, agent.id, caller.id, memory_id)
