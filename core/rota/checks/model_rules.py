"""Which models a member may choose, and which may see a connection's data."""

from collections.abc import Iterable, Mapping
from typing import Any

from rota import connections, tables
from rota.agents import ECHO
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.names import folded
from rota.settings import PROVIDER_KEYS


async def objection(tx: Transaction, caller: Caller, model: str) -> str | None:
    """Why the caller cannot choose this model, or None."""
    if model == ECHO:
        return None
    source, _, name = model.partition(":")
    if not (source and name.strip()):
        return 'Write the model as "echo", "PROVIDER:MODEL" or "CONNECTION_NAME:MODEL".'
    table = tables.connections
    query = finding.live(table, caller).where(table.c.folded_name == folded(source))
    connection = await tx.row(query.where(table.c.kind == "model"))
    if connection and caller.may_use_connection(connection):
        return None
    if connection or source not in PROVIDER_KEYS:
        return f'You can use no model connection or provider named "{source}".'
    if not caller.limits.operator_models:
        return (
            f"This account may not use the operator's key for {source}. Add a model connection"
            ' with your own key, and write "CONNECTION_NAME:MODEL".'
        )
    return None


def blocker(tx: Transaction, model: str, used: Iterable[Row]) -> str | None:
    """Why this model may not see the data of those connections, or None."""
    for row in used:
        if connections.opened(tx.secrets, row).blocks(model):
            return f'The connection "{row.name}" does not let the model {model} see its data.'
    return None


def model_of(tx: Transaction, agent: Row) -> str:
    if agent.config.get("endpoint"):
        return "endpoint"
    return agent.config.get("model") or tx.settings.model


def source_of(config: Mapping[str, Any]) -> str:
    """The folded name of the connection or provider that an agent's or routine's model is on."""
    source, colon, _ = (config.get("model") or "").partition(":")
    return folded(source) if colon else ""
