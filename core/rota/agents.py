"""Agents: a model with standing instructions and tools, or the user's own endpoint."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from rota import revisions, tables
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.names import Config, Name, Pasted, insert_named, update_named

ECHO = "echo"

_HOST = re.compile(r"(?:https?://)?((?:(?:\*\.)?[\w.-]{1,253}|\[[0-9a-f:.]+\])(?::\d{1,5})?)/?")


def _host(typed: str) -> str:
    if not (match := _HOST.fullmatch(typed.strip().lower())):
        raise ValueError("Give a host alone, such as api.example.com or *.example.com.")
    return match[1]


Host = Annotated[str, AfterValidator(_host)]


class Endpoint(Config):
    url: Pasted
    secret: Pasted | None = Field(None, repr=False)  # Never in a stored configuration.
    idempotent: bool = False


class AgentConfig(Config):
    name: Name
    role: Annotated[str, Field(max_length=200)] = ""
    instructions: Annotated[str, Field(max_length=50_000)] = ""
    model: Annotated[Pasted, Field(min_length=1, max_length=200)] | None = None
    endpoint: Endpoint | None = None
    tools: Annotated[list[str], Field(max_length=50)] = []
    routine_tools: bool = False
    allowed_hosts: Annotated[list[Host], Field(max_length=200)] = []
    max_concurrent_runs: Annotated[int, Field(ge=1, le=100_000)] | None = None
    paused: bool = False
    members: Annotated[list[str], Field(max_length=1000)] | None = None
    """Who may use it. Null means everyone."""


async def create(
    tx: Transaction, account_id: str, config: AgentConfig, *, by: str | None, key: str | None = None
) -> Row:
    agent_id = new_id("agt")
    columns = {"id": agent_id, "account_id": account_id, "created_by": by, "key": key}
    return await insert_named(
        tx, tables.agents, config.name, **columns, **_stored(tx, agent_id, config)
    )


async def save(tx: Transaction, agent: Row, config: AgentConfig) -> Row:
    """An endpoint given without its secret keeps the one it had."""
    return await update_named(
        tx, tables.agents, agent.id, config.name, **_stored(tx, agent.id, config)
    )


def _stored(tx: Transaction, agent_id: str, config: AgentConfig) -> dict[str, Any]:
    public = config.model_dump(mode="json", exclude={"endpoint": {"secret"}})
    columns: dict[str, Any] = {
        "config": public,
        "revision_id": revisions.keep(tx, agent_id, public),
    }
    if config.endpoint is None:
        columns["endpoint_secret"] = None
    elif config.endpoint.secret:
        columns["endpoint_secret"] = tx.secrets.seal(config.endpoint.secret)
    return columns
