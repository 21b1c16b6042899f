"""A run's other moves: into a queue, waiting for a person, going on, and being stopped."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from rota import queues
from rota.db import Row, Transaction
from rota.runs import events, journal
from rota.runs.finishing import Ending, Finish, finish
from rota.runs.statuses import IN_LINE, allows, pool_of
from rota.tables import runs
from rota_contracts import RunData, RunStopRequested, RunWaiting

_WAIT = f"""
    UPDATE runs r SET
        status = 'waiting', message = %(message)s, holds_queue = %(holds_queue)s,
        lease_until = NULL, sequence = sequence + 1,
        seconds_used = seconds_used + extract(epoch FROM now() - claimed_at)
    WHERE id = %(id)s AND attempt = %(attempt)s AND {allows("status", "'waiting'")}
    RETURNING {events.RETURNED}, (SELECT name FROM routines WHERE id = r.routine_id) AS routine_name
"""
_GO_ON = """
    UPDATE runs SET status = 'queued', message = NULL, queued_at = now()
    WHERE id = %(id)s AND status = 'waiting' RETURNING account_id, queue_id
"""
_UNFINISHED = """
    SELECT id FROM runs
    WHERE account_id = %(account_id)s AND status IN ('running', 'waiting')
      AND routine_id = %(routine_id)s
"""
_BUSY = f"""
    SELECT routine.id FROM routines routine
    WHERE routine.id = ANY(%(ids)s) AND (
        EXISTS (SELECT FROM runs WHERE account_id = routine.account_id AND queue_id = routine.id
                                   AND status = 'running' AND pool = 'scheduled' OFFSET 0)
        OR EXISTS (SELECT FROM runs WHERE queue_id = routine.id AND pool = 'scheduled'
                   AND {IN_LINE} OFFSET 0)
        OR routine.kind IN ('schedule', 'loop')
           AND (SELECT accepted FROM intakes WHERE routine_id = routine.id)
             > (SELECT taken FROM queues WHERE routine_id = routine.id)
    )
"""


def add(
    tx: Transaction,
    run_id: str,
    kind: str,
    trigger_ids: Sequence[str],
    planned_at: datetime,
    **columns: Any,
) -> None:
    """A new run: queued, unless its columns say otherwise."""
    given = {"status": "queued", "queued_at": tx.now} | columns
    pool = pool_of(kind)
    tx.add(
        runs,
        id=run_id,
        kind=kind,
        pool=pool,
        trigger_ids=trigger_ids,
        planned_at=planned_at,
        **given,
    )


async def wait(tx: Transaction, run_id: str, attempt: int, message: str, holds_queue: bool) -> bool:
    """Let go of a run until a person decides. Commit it together with the approval."""
    run = await tx.row(_WAIT, id=run_id, attempt=attempt, message=message, holds_queue=holds_queue)
    if run:
        tx.announce(RunWaiting, RunData(**events.about(run, run.routine_name)), run.traceparent)
        queues.wake(tx, run.account_id, run.queue_id)
    return run is not None


async def go_on(tx: Transaction, run_id: str) -> bool:
    """Put a waiting run back in its queue, ahead of those that have not started."""
    run = await tx.row(_GO_ON, id=run_id)
    if run:
        queues.wake(tx, run.account_id, run.queue_id)
    return run is not None


async def end(tx: Transaction, run_id: str, ending: Ending) -> Row | None:
    """End a run from outside its runner, which can record nothing more. None if it cannot be."""
    ending = ending._replace(message=await journal.with_warning(tx, run_id, ending.message))
    run = (await finish(tx, [Finish(run_id, ending)])).get(run_id)
    if run:
        queues.wake(tx, run.account_id, run.queue_id)
        if ending.status == "stopped":
            data = RunData(**events.about(run, run.routine_name))
            tx.announce(RunStopRequested, data, run.traceparent)
    return run


async def stop_all(tx: Transaction, routine: Row) -> None:
    """Stop the running and waiting runs of a routine that is being deleted."""
    ending = Ending("stopped", "routine_deleted", "The routine was deleted.")
    for run in await tx.rows(_UNFINISHED, account_id=routine.account_id, routine_id=routine.id):
        await end(tx, run.id, ending)
    await queues.wake_account(tx, routine.account_id)


async def unfinished(tx: Transaction, routine_ids: Sequence[str]) -> set[str]:
    """Those routines whose last manual, scheduled or loop run is unfinished or yet to be made."""
    return {row.id for row in await tx.rows(_BUSY, ids=list(routine_ids))}
