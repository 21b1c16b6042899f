"""Approvals that end with no decision."""

from sqlalchemy import ColumnElement, func, select, update

from rota import runs
from rota.approvals.requesting import announce
from rota.db import Transaction
from rota.tables.agents_work import approvals

BATCH = 200
# For one that is overdue but locked: whoever holds it is deciding or expiring it.
_LOCKED_SECONDS = 0.5
_PENDING = approvals.c.status == "pending"
# Both rows or neither, and no waiting, so it cannot deadlock with a decision or a stop.
_OVERDUE = """
    SELECT a.id, a.run_id, a.waits FROM approvals a
    WHERE a.status = 'pending' AND a.expires_at <= now() AND (
        NOT a.waits OR NOT EXISTS (SELECT FROM runs WHERE id = a.run_id)
        OR EXISTS (SELECT FROM runs WHERE id = a.run_id FOR UPDATE SKIP LOCKED)
    )
    ORDER BY a.expires_at LIMIT %(most)s FOR UPDATE OF a SKIP LOCKED
"""
_EXPIRED = runs.Ending(
    "expired", "approval_expired", "Nobody decided its approval in time, so it went no further."
)


async def expire(tx: Transaction) -> float | None:
    """Expire one batch, and return the seconds until more are due, or None if none are pending."""
    overdue = await tx.rows(_OVERDUE, most=BATCH)
    if overdue:
        await _close(tx, "expired", approvals.c.id.in_([each.id for each in overdue]))
    for approval in overdue:
        if approval.waits:
            await runs.end(tx, approval.run_id, _EXPIRED)
    earliest = await tx.value(select(func.min(approvals.c.expires_at)).where(_PENDING))
    if earliest is None:
        return None
    seconds: float = (earliest - tx.now).total_seconds()
    return max(seconds, 0 if seconds > 0 or overdue else _LOCKED_SECONDS)


async def cancel(
    tx: Transaction, *, run_id: str | None = None, routine_id: str | None = None
) -> int:
    """Cancel what a stopped run, or a deleted routine, has pending. End the runs first."""
    assert run_id or routine_id
    whose = approvals.c.run_id == run_id if run_id else approvals.c.routine_id == routine_id
    return await _close(tx, "cancelled", whose)


async def _close(tx: Transaction, status: str, which: ColumnElement[bool]) -> int:
    statement = update(approvals).where(_PENDING, which).values(status=status, decided_at=tx.now)
    closed = await tx.rows(statement.returning(approvals))
    for approval in closed:
        announce(tx, approval)
    return len(closed)
