"""Leases on destinations. Whoever holds one sends its deliveries, so its cap holds everywhere."""

from collections.abc import Sequence
from datetime import timedelta

from rota.db import Row, Transaction
from rota.ids import new_id
from rota.tables.notifier import destinations
from rota_notifier import deliveries, outcomes
from rota_notifier.outcomes import Outcome

_CLAIM = """
    UPDATE destinations SET holder = %(holder)s, due_at = now() + make_interval(secs => %(lease)s)
    WHERE id = ANY(ARRAY(
        SELECT id FROM destinations WHERE due_at <= now() AND id <> ALL(%(held)s::text[])
        ORDER BY due_at LIMIT %(room)s FOR UPDATE SKIP LOCKED
    ))
    RETURNING id, holder, failures, problem
"""
_RENEW = """
    UPDATE destinations SET due_at = now() + make_interval(secs => %(lease)s)
    WHERE id = %(id)s AND holder = %(holder)s
"""
_NEXT_DUE = "SELECT extract(epoch FROM min(due_at) - now())::float8 FROM destinations"
_NEXT_TRY = """
    SELECT min(next_try_at) FROM deliveries WHERE destination_id = %(id)s AND status = 'pending'
"""


async def claim(tx: Transaction, room: int, held: list[str]) -> Sequence[Row]:
    lease = tx.settings.lease_seconds
    return await tx.rows(_CLAIM, holder=new_id("hld"), lease=lease, room=room, held=held)


async def next_due_in(tx: Transaction) -> float | None:
    seconds: float | None = await tx.value(_NEXT_DUE)
    return seconds


async def renew(tx: Transaction, held: Row) -> bool:
    """Whether it is still held. If so it is locked, which fences the rest of the transaction."""
    lease = tx.settings.lease_seconds
    return bool(await tx.execute(_RENEW, id=held.id, holder=held.holder, lease=lease))


async def release(
    tx: Transaction, held: Row, trouble: Outcome | None, has_worked: bool, longest_rest: float
) -> None:
    if not await renew(tx, held):
        return
    failures = (0 if has_worked else held.failures) + 1 if trouble else 0
    problem, rested_at = None, tx.now
    if trouble:
        problem = f"{trouble.message} {deliveries.AGAIN}"
        rest = trouble.rest_seconds or outcomes.backoff(failures, longest_rest)
        rested_at += timedelta(seconds=rest)
        if problem != held.problem:
            await deliveries.explain(tx, held.id, problem)
        if failures >= outcomes.GIVE_UP_TRIES:
            await deliveries.give_up(tx, held.id, trouble.message)
    # A statement of its own, after the lock, so that it sees what was queued meanwhile.
    if next_try_at := await tx.value(_NEXT_TRY, id=held.id):
        # A delivery's own long wait must not become that of those queued later.
        due_at = rested_at if trouble else next_try_at
        fields = {"failures": failures, "problem": problem}
        tx.change(destinations, held.id, holder=None, due_at=due_at, **fields)
    else:
        await tx.execute("DELETE FROM destinations WHERE id = %(id)s", id=held.id)
