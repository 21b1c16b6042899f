"""What a run needs from Postgres before its agent starts."""

import os
from dataclasses import dataclass, field
from datetime import datetime

from rota import connections
from rota.connections import Connection, HttpConnection, McpConnection, ModelConnection
from rota.db import Row, Transaction
from rota.memory import Memory
from rota.names import folded
from rota.runs import Ending
from rota.settings import PROVIDER_KEYS
from rota.tools import ToolSource
from rota_runner.agents.attempt import Attempt, Halt
from rota_runner.agents.providers import ModelSource
from rota_runner.work import Claim

# A model is chosen by name, so a member's own connection must not capture anyone else's runs.
_CONNECTIONS = """
    SELECT id, config FROM connections
    WHERE account_id = %(account_id)s AND deleted_at IS NULL AND id = ANY(%(ids)s)
    UNION ALL
    SELECT id, config FROM connections c
    WHERE account_id = %(account_id)s AND deleted_at IS NULL AND folded_name = %(name)s
      AND kind = 'model' AND (shared OR created_by = %(member_id)s
           OR EXISTS (SELECT FROM members WHERE id = c.created_by AND role = 'admin'))
"""
_EARLIER = """
    FROM runs WHERE routine_id = %(routine_id)s AND id < %(before)s AND finished_at IS NOT NULL
    AND NOT dry_run AND kind <> 'approval'
"""
_FACTS = f"""
    SELECT last.*,
        (SELECT started_at {_EARLIER} AND status = 'succeeded' ORDER BY id DESC LIMIT 1)
            AS succeeded_at,
        (SELECT position FROM triggers WHERE id = %(trigger_id)s) AS number,
        EXISTS (SELECT FROM documents WHERE agent_id = %(agent_id)s) AS has_documents
    FROM (SELECT) AS one LEFT JOIN (
        SELECT id, status, reason, message, result, finished_at
        {_EARLIER} AND status <> 'skipped' ORDER BY id DESC LIMIT 1
    ) AS last ON true
"""


@dataclass
class Briefing:
    last_run: Row | None
    last_success_at: datetime | None
    number: int | None  # Which run of a loop this is.
    has_documents: bool
    sources: list[ToolSource] = field(default_factory=list)
    model_connection: ModelConnection | None = None
    can_reply: bool = False


def memory_of(run: Claim) -> Memory:
    place = run.routine_id or run.conversation_id or run.id
    return Memory(run.account_id, run.agent_id, run.member_id, place)


async def brief(tx: Transaction, attempt: Attempt) -> Briefing:
    """Raises Halt if one of the run's connections forbids its model."""
    run = attempt.run
    facts = await tx.row(
        _FACTS,
        routine_id=run.routine_id,
        before=run.options.get("replays", run.id),
        trigger_id=run.triggers[0].id if run.triggers else None,
        agent_id=run.agent_id,
    )
    assert facts
    briefing = Briefing(facts.id and facts, facts.succeeded_at, facts.number, facts.has_documents)
    inbox_id = getattr(attempt.routine.start, "connection_id", None) if attempt.routine else None
    ids, name = [*run.plan.agent.tools, *filter(None, [inbox_id])], run.model.partition(":")[0]
    rows = await tx.rows(
        _CONNECTIONS, account_id=run.account_id, member_id=run.member_id, ids=ids, name=folded(name)
    )
    for row in sorted(rows, key=lambda row: row.id):
        config = connections.opened(tx.secrets, row)
        if isinstance(config, ModelConnection):
            briefing.model_connection = config
            continue
        if run.kind != "approval" and config.blocks(run.model):
            raise Halt(not_allowed(config, run.model))
        if isinstance(config, McpConnection | HttpConnection):
            briefing.sources.append(ToolSource.of(row.id, config))
        elif row.id == inbox_id:
            briefing.can_reply = bool(getattr(config, "smtp_url", True))
    return briefing


def not_allowed(connection: Connection, model: str) -> Ending:
    message = f"{connection.name} does not let {model} see its data. Choose another model."
    return Ending("skipped", "model_not_allowed", message)


def model_source(run: Claim, connection: ModelConnection | None) -> ModelSource:
    """A connection's model, or else a provider's on the operator's key. Raises Halt."""
    prefix, _, name = run.model.partition(":")
    if connection:
        return ModelSource(connection.protocol, name, connection.base_url, connection.api_key)
    if prefix not in PROVIDER_KEYS:
        message = f'There is no model connection named "{prefix}". Choose another model.'
        raise Halt(Ending("failed", "model_error", message))
    if not run.limits.operator_models:
        message = "This account may not use the operator's models. Add a model connection."
        raise Halt(Ending("skipped", "model_not_allowed", message))
    key = next(filter(None, map(os.environ.get, PROVIDER_KEYS[prefix])), None)
    if key is None:
        message = f"{run.model} needs {PROVIDER_KEYS[prefix][0]} to be set for the runner."
        raise Halt(Ending("failed", "model_error", message))
    return ModelSource(prefix, name, api_key=key.strip(), operators=True)
