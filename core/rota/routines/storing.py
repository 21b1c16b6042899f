"""Storing a routine whose settings have passed their checks."""

from typing import Any, Literal

from sqlalchemy import update

from rota import conversations, revisions, tables
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.names import insert_named, update_named
from rota.routines import states
from rota.routines.config import EmailStart, RoutineConfig, WebhookStart
from rota.secrets import Secrets, hashed, new_token
from rota.tables import routines
from rota.webhooks import Verify


def opened(secrets: Secrets, routine: Row) -> RoutineConfig:
    """A routine's settings, with its webhook's secrets."""
    config = RoutineConfig.model_validate(routine.config)
    if routine.verify and isinstance(config.start, WebhookStart):
        config.start.verify = Verify.model_validate_json(secrets.open(routine.verify))
    return config


async def create(
    tx: Transaction,
    creator: Row,
    config: RoutineConfig,
    state: Literal["draft", "active", "paused"] = "active",
    key: str | None = None,
) -> Row:
    """A schedule must have been settled."""
    routine_id, account_id, kind = new_id("rtn"), creator.account_id, config.start.kind
    is_timed = kind in states.TIMED_KINDS
    due = states.first_due(config.start, tx.now) if state == "active" else None
    own = None if kind == "schedule" else conversations.for_routine(tx, account_id, routine_id)
    routine = await insert_named(
        tx,
        routines,
        config.name,
        id=routine_id,
        account_id=account_id,
        key=key,
        kind=kind,
        state="draft" if state != "active" else "ended" if is_timed and not due else "active",
        conversation_id=await _conversation(tx, account_id, creator.id, own, config),
        **_columns(tx, routine_id, creator.id, config),
        **(_new_url(tx) if kind == "webhook" else {}),
    )
    tx.add(tables.intakes, routine_id=routine_id)
    tx.add(tables.queues, routine_id=routine_id)
    if is_timed:
        tx.add(tables.due_times, routine_id=routine_id, next_due_at=due)
    if state == "paused":
        return await states.pause(tx, routine, "by_member")
    states.changed(tx, routine)
    return routine


async def save(
    tx: Transaction, routine: Row, config: RoutineConfig, *, creator_id: str | None = None
) -> Row:
    """Apply an edit, or a take-over, from now. The caller has locked the routine."""
    creator_id = creator_id or routine.created_by
    columns = _columns(tx, routine.id, creator_id, config)
    before = (routine.name, routine.created_by, routine.agent_id)
    if (config.name, creator_id, config.agent_id) != before:
        own = None if routine.kind == "schedule" else routine.conversation_id
        columns["conversation_id"] = await _conversation(
            tx, routine.account_id, creator_id, own, config
        )
    saved = await update_named(tx, routines, routine.id, config.name, **columns)
    return await states.follow_edit(tx, routine, saved)


async def reset_url(tx: Transaction, routine: Row) -> Row:
    saved = await update_named(tx, routines, routine.id, routine.name, **_new_url(tx))
    states.changed(tx, saved)
    return saved


async def delete(tx: Transaction, routine: Row) -> Row:
    """Admission skips what is queued. The caller stops its runs and cancels its approvals."""
    statement = update(routines).where(routines.c.id == routine.id).returning(routines)
    forgotten = dict.fromkeys(("webhook_hash", "webhook_token", "verify", "draft", "inbox_id"))
    deleted = await tx.row(
        statement.values(deleted_at=tx.now, version=routines.c.version + 1, **forgotten)
    )
    states.reschedule(tx, deleted, "ended")
    states.changed(tx, deleted)
    return deleted


def _new_url(tx: Transaction) -> dict[str, Any]:
    token = new_token()
    return {"webhook_hash": hashed(token), "webhook_token": tx.secrets.seal(token)}


async def _conversation(
    tx: Transaction, account_id: str, creator_id: str, own: str | None, config: RoutineConfig
) -> str:
    """Where it posts: in a conversation of its own, or else in its creator's with the agent."""
    if own is None:
        return await conversations.direct(tx, account_id, creator_id, config.agent_id)
    await conversations.follow_routine(tx, own, config.name, creator_id, config.agent_id)
    return own


def _columns(
    tx: Transaction, routine_id: str, creator_id: str, config: RoutineConfig
) -> dict[str, Any]:
    start, stored = config.start, config.stored()
    verify = start.verify if isinstance(start, WebhookStart) else None
    return {
        "created_by": creator_id,
        "config": stored,
        "revision_id": revisions.keep(tx, routine_id, stored),
        "agent_id": config.agent_id,
        "skill_id": config.skill_id,
        "channel_id": config.channel_id,
        "inbox_id": start.connection_id if isinstance(start, EmailStart) else None,
        "verify": tx.secrets.seal(verify.model_dump_json()) if verify else None,
    }
