"""Triggers that a person sets off. They pass no intake, and get their queued run at once."""

from typing import Any, Literal, NamedTuple

from rota import queues, runs, tracing
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.tables import bodies, triggers
from rota.triggers.recording import VERDICTS, announce


class Queued(NamedTuple):
    trigger_id: str
    run_id: str


def start(
    tx: Transaction,
    kind: Literal["manual", "chat", "approval"],
    *,
    account_id: str,
    routine_id: str | None,
    queue_id: str | None,
    agent_id: str,
    member_id: str,
    conversation_id: str | None,
    input: bytes | None = None,
    origin: dict[str, Any] | None = None,
    replays: str | None = None,
    dry_run: bool = False,
    plan: list[str] | None = None,
    options: dict[str, Any] | None = None,
    hops: int = 0,
    traceparent: str | None = None,
) -> Queued:
    """With no `queue_id` the run waits for no other. With no `plan` it gets the current one."""
    trigger_id, run_id = new_id("trg"), new_id("run")
    traceparent = tracing.mark(f"trigger {kind}", traceparent, trigger_id=trigger_id)
    both: dict[str, Any] = {"account_id": account_id, "routine_id": routine_id}
    both |= {"hops": hops, "traceparent": traceparent}
    tx.add(
        triggers,
        id=trigger_id,
        kind=kind,
        verdict="accepted",
        occurred_at=tx.now,
        original_id=replays,
        run_id=run_id,
        **both,
    )
    if input is not None:
        tx.add(bodies, trigger_id=trigger_id, input=input, origin=origin)
    runs.add(
        tx,
        run_id,
        kind,
        [trigger_id],
        tx.now,
        queue_id=queue_id or run_id,
        agent_id=agent_id,
        member_id=member_id,
        conversation_id=conversation_id,
        dry_run=dry_run,
        plan=plan,
        options=options,
        **both,
    )
    queues.mark_ready(tx, account_id, queue_id or run_id)
    announce(tx, account_id, routine_id, trigger_id, kind, traceparent)
    tx.on_commit.append(VERDICTS.labels(kind, "accepted", "").inc)
    return Queued(trigger_id, run_id)


def run_now(tx: Transaction, routine: Row, **fields: Any) -> Queued:
    """A manual start in the routine's own queue. `fields` are `start`'s optional ones."""
    return start(
        tx,
        "manual",
        account_id=routine.account_id,
        routine_id=routine.id,
        queue_id=routine.id,
        agent_id=routine.agent_id,
        member_id=routine.created_by,
        conversation_id=routine.channel_id or routine.conversation_id,
        **fields,
    )
