"""Agents. Every member sees them, and admins manage them."""

import re
from typing import Any

from pydantic import BaseModel

from rota import agents, queues, tables
from rota.agents import AgentConfig
from rota.approvals import grants
from rota.checks import addresses, finding, model_rules, room
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults
from rota.connections import TOOL_KINDS
from rota.db import Row, Transaction
from rota_api import named
from rota_api.views import Page, paged

_table = tables.agents


class ShownEndpoint(BaseModel):
    url: str | None
    """Shown to admins."""
    idempotent: bool


class Agent(named.Named, AgentConfig):
    endpoint: ShownEndpoint | None = None  # type: ignore[assignment]
    current_model: str
    """What its runs use: its own model, the default one, or "endpoint"."""
    may_use: bool


async def create(tx: Transaction, caller: Caller, body: Body) -> Agent:
    caller.must_be_admin("make an agent")
    faults = Faults(body)
    about = faults.take(named.Keyed)
    config = await _checked(tx, caller, faults, body, None)
    await room.check(tx, caller, _table)
    row = await agents.create(tx, caller.account_id, config, by=caller.id, key=about.key)
    return _view(tx, caller, row)


async def listed(tx: Transaction, caller: Caller, query: named.NameQuery) -> Page[Agent]:
    wanted = query.narrow(finding.live(_table, caller))
    return await paged(tx, wanted, query, lambda row: _view(tx, caller, row))


async def read(tx: Transaction, caller: Caller, agent_id: str) -> Agent:
    return _view(tx, caller, await finding.find(tx, caller, _table, agent_id))


async def edit(tx: Transaction, caller: Caller, agent_id: str, body: Body) -> Agent:
    """An endpoint keeps the fields that are left out, and its secret while its URL stays."""
    row = await finding.find(tx, caller, _table, agent_id, lock=True)
    caller.must_be_admin("change an agent")
    faults = Faults(_merged(row.config, body))
    about = faults.take(named.Versioned)
    named.check_version(_table, row, about.version)
    config = await _checked(tx, caller, faults, body, row)
    await named.rekey(tx, _table, row, about)
    saved = await agents.save(tx, row, config)
    await grants.lapse_for_agent(tx, row, saved)
    await queues.wake_account(tx, caller.account_id)
    return _view(tx, caller, saved)


async def delete(tx: Transaction, caller: Caller, agent_id: str) -> None:
    """Its routines stay, and skip their runs until they are given another agent."""
    row = await finding.find(tx, caller, _table, agent_id, lock=True)
    caller.must_be_admin("delete an agent")
    await named.remove(tx, _table, row, endpoint_secret=None)
    await queues.wake_account(tx, caller.account_id)


def _merged(old: dict[str, Any], body: Body) -> dict[str, Any]:
    merged = {**old, **body}
    if isinstance(body.get("endpoint"), dict):
        merged["endpoint"] = (old.get("endpoint") or {}) | body["endpoint"]
        merged["model"] = body.get("model")
    elif body.get("model") and "endpoint" not in body:
        merged["endpoint"] = None
    return merged


async def _checked(
    tx: Transaction, caller: Caller, faults: Faults, given: Body, row: Row | None
) -> AgentConfig:
    """What an edit leaves out was checked when it was given, and never blocks a pause."""
    config = faults.read(AgentConfig)
    old = row.config if row else {}
    endpoint, model = faults.sound("endpoint"), faults.sound("model")
    if endpoint and model:
        faults.add("model", "An agent has a model or an endpoint, not both.")
    if given.get("endpoint"):
        await _check_endpoint(tx, faults, old.get("endpoint") or {})
    is_new = not endpoint and (not row or model != old.get("model") or old.get("endpoint"))
    if is_new and (fault := await model_rules.objection(tx, caller, model or tx.settings.model)):
        faults.add("model", fault)
    if "tools" in given:
        await _check_tools(tx, caller, faults, old.get("tools", []))
    if "members" in given:
        await finding.check_members(tx, caller, faults, "members")
    if "allowed_hosts" in given and config:
        hosts = {
            f"allowed_hosts.{number}": re.sub(r":\d+$", "", host).strip("[]")
            for number, host in enumerate(config.allowed_hosts)
            if host not in old.get("allowed_hosts", ()) and not host.startswith("*")
        }
        await addresses.check_hosts(tx, faults, hosts)
    await finding.note_clash(tx, caller, _table, faults, row)
    return faults.settle(config)


async def _check_endpoint(tx: Transaction, faults: Faults, old: dict[str, Any]) -> None:
    await addresses.check_url(tx, faults, "endpoint.url")
    addresses.check_signing_secret(faults, "endpoint.secret")
    url = faults.sound("endpoint.url")
    if url and url.strip() != old.get("url") and not faults.sound("endpoint.secret"):
        again = "Give this again when you change the URL."
        faults.add("endpoint.secret", again if old else "This is required.")


async def _check_tools(tx: Transaction, caller: Caller, faults: Faults, old: list[str]) -> None:
    ids = faults.sound("tools") or []
    found = await finding.among(tx, caller, tables.connections, ids)
    for number, connection_id in enumerate(ids):
        row = found.get(connection_id)
        if not row or not (caller.may_use_connection(row) or connection_id in old):
            faults.add(f"tools.{number}", "You can use no such connection.")
        elif row.kind not in TOOL_KINDS:
            faults.add(f"tools.{number}", f'"{row.name}" is not an mcp or http connection.')


def _view(tx: Transaction, caller: Caller, row: Row) -> Agent:
    fields = dict(row.config)
    if endpoint := fields.get("endpoint"):
        url = endpoint["url"] if caller.is_admin else None
        fields["endpoint"] = ShownEndpoint(url=url, idempotent=endpoint["idempotent"])
    may_use = not caller.barred_from(row) and caller.role != "viewer"
    return Agent.of(row, **fields, current_model=model_rules.model_of(tx, row), may_use=may_use)
