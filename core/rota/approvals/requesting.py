"""Asking a person."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from hashlib import sha256
from typing import Any, Literal, NamedTuple, Protocol

from sqlalchemy import insert, select, update
from sqlalchemy.dialects.postgresql import insert as upsert

from rota import notices
from rota.db import Row, Transaction
from rota.limits import Limits
from rota.tables.agents_work import approvals, run_approvals
from rota.text import storable
from rota_contracts import ApprovalData, ApprovalDecided, ApprovalRequested

Kind = Literal["action", "question", "unconfirmed", "credential", "proposal"]


class Asker(Protocol):
    """The run that asks."""

    id: str
    account_id: str
    routine_id: str | None
    agent_id: str
    member_id: str
    conversation_id: str | None
    traceparent: str | None
    limits: Limits


class Request(NamedTuple):
    id: str
    kind: Kind
    message: str  # The card's sentence.
    tool: str | None = None
    effect: str | None = None
    arguments: Mapping[str, Any] = {}
    flags: Sequence[str] = ()
    detail: Mapping[str, Any] = {}
    waits: bool = True
    merges: bool = False


async def request(tx: Transaction, run: Asker, asked: Request) -> str:
    """Returns the approval's ID: an earlier one's, if the request merged into it."""
    merge_key = _merge_key(run, asked) if asked.merges else None
    approval_id = merge_key and await _merge(tx, merge_key)
    if not approval_id:
        approval_id = asked.id
        await _create(tx, run, asked, merge_key)
    link = upsert(run_approvals).values(run_id=run.id, approval_id=approval_id)
    await tx.execute(link.on_conflict_do_nothing())
    return str(approval_id)


async def ids_by_run(tx: Transaction, run_ids: Sequence[str]) -> defaultdict[str, list[str]]:
    """What each run asked for, oldest first, with the approvals that it merged into."""
    found = defaultdict[str, list[str]](list)
    query = select(run_approvals).where(run_approvals.c.run_id.in_(run_ids))
    for link in await tx.rows(query.order_by(run_approvals.c.approval_id)):
        found[link.run_id].append(link.approval_id)
    return found


def announce(tx: Transaction, approval: Row) -> None:
    data = ApprovalData(approval_id=approval.id, **approval._asdict())
    event = ApprovalRequested if approval.status == "pending" else ApprovalDecided
    tx.announce(event, data, approval.detail.get("traceparent"))


async def _create(tx: Transaction, run: Asker, asked: Request, merge_key: str | None) -> None:
    limits = run.limits
    seconds = limits.approval_wait_seconds if asked.waits else limits.deferred_approval_seconds
    statement = insert(approvals).values(
        id=asked.id,
        account_id=run.account_id,
        run_id=run.id,
        routine_id=run.routine_id,
        conversation_id=run.conversation_id,
        agent_id=run.agent_id,
        member_id=run.member_id,
        kind=asked.kind,
        waits=asked.waits,
        tool=asked.tool,
        effect=asked.effect,
        arguments=dict(asked.arguments),
        detail={**asked.detail, "traceparent": run.traceparent},
        message=storable(asked.message),
        flags=[storable(flag) for flag in asked.flags],
        merge_key=merge_key,
        status="pending",
        expires_at=tx.now + timedelta(seconds=seconds),
    )
    announce(tx, await tx.row(statement.returning(approvals)))
    if asked.kind != "proposal":  # Its member is in the chat, where its card appears.
        about = {"routine_id": run.routine_id, "run_id": run.id, "traceparent": run.traceparent}
        notices.request(tx, "approval", run.account_id, **about, approval_id=asked.id)


def _merge_key(run: Asker, asked: Request) -> str:
    call = [run.routine_id, asked.tool, asked.detail.get("connection_id"), asked.arguments]
    return sha256(json.dumps(call, sort_keys=True).encode()).hexdigest()


async def _merge(tx: Transaction, merge_key: str) -> str | None:
    """A routine runs one run at a time, so no two requests with one key race."""
    column = approvals.c
    same = (column.merge_key == merge_key, column.status == "pending", column.expires_at > tx.now)
    statement = update(approvals).where(*same).values(count=column["count"] + 1)
    approval_id: str | None = await tx.value(statement.returning(column.id))
    return approval_id
