"""The tools that a run is offered."""

from rota.tools import CredentialRefused, Tool, ToolSource
from rota_runner.agents import built_in
from rota_runner.agents.attempt import Attempt
from rota_runner.agents.briefing import Briefing
from rota_runner.agents.sending import patiently_read
from rota_runner.agents.usable import Connected, Usable
from rota_runner.agents.waits import card, standing, wait_for


async def toolbox(attempt: Attempt, briefing: Briefing) -> dict[str, Usable]:
    """By name. No connection's tool takes the place of a built-in one, or of an earlier one."""
    tools = {each.tool.name: each for each in built_in.offered(attempt, briefing)}
    for source in briefing.sources:
        for tool in await _listed(attempt, source):
            tools.setdefault(tool.name, Connected(attempt, tool, source))
    return tools


async def _listed(attempt: Attempt, source: ToolSource) -> list[Tool]:
    key = f"connect {source.id}"
    _, decided = await standing(attempt, key)
    if decided and decided.status != "approved":
        return []
    try:
        return await patiently_read(attempt, lambda: attempt.kit.tools.list_tools(source))
    except CredentialRefused as refusal:
        if attempt.run.dry_run:
            raise
        message = f"{refusal} Then approve to try again, or deny to go on without its tools."
        request = card("credential", message, detail={"connection_id": source.id})
        raise wait_for(attempt, key, request) from None
