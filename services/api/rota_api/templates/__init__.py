"""Templates: routines that suit an agent's role, ready to install."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from rota import routines as stored
from rota import schedules, tables
from rota.checks import finding, room
from rota.checks import routines as checks
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults
from rota.db import Transaction
from rota.problems import not_found
from rota.routines.describing import described
from rota_api import routines
from rota_api.views import Page, Paging, View, page


class TemplateQuery(Paging):
    agent_id: str | None = None
    """Only those that suit this agent's role, and those that suit any."""


class Template(View):
    id: str
    name: str
    summary: str
    roles: list[str]
    instruction: str
    start: dict[str, Any]
    description: str
    """Its start, in words."""


async def listed(tx: Transaction, caller: Caller, query: TemplateQuery) -> Page[Template]:
    """Suggested routines, the best fit first. There are few, so they come as one page."""
    found = list(_catalogue().values())
    if query.agent_id:
        agent = await finding.find(tx, caller, tables.agents, query.agent_id)
        role = f"{agent.config.get('role')} {agent.name}".lower()
        fitting = [t for t in found if any(re.search(rf"\b{word}", role) for word in t["roles"])]
        found = fitting + [each for each in found if not each["roles"]]
    views = [Template(**each, description=described(each["start"], tx.now)) for each in found]
    return page(views[: query.limit])


async def install(
    tx: Transaction, caller: Caller, template_id: str, body: Body
) -> routines.Routine:
    """Make a routine from a template. The body names the agent, and can replace any field.

    It is active, unless its schedule has no time to come: then it is a draft.
    """
    template = _catalogue().get(template_id)
    if template is None:
        raise not_found("template")
    caller.must_not_be_viewer()
    fields = {name: template[name] for name in ("name", "instruction", "start")}
    config = await checks.checked(tx, caller, Faults({**fields, **body}), may_be_over=True)
    await room.check(tx, caller, tables.routines)
    start = config.start
    is_over = start.kind == "schedule" and not schedules.next_time(start.schedule, tx.now)
    routine = await stored.create(tx, caller, config, "draft" if is_over else "active")
    return await routines.read(tx, caller, routine.id)


@cache
def _catalogue() -> dict[str, dict[str, Any]]:
    entries = tomllib.loads((files(__name__) / "catalogue.toml").read_text("utf-8"))
    return {key: {"id": key, "roles": [], **entry} for key, entry in entries.items()}
