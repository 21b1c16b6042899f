"""Reading a destination's due deliveries, and recording each try."""

from collections.abc import Sequence
from datetime import timedelta

from prometheus_client import Counter, Histogram

from rota import notices
from rota.db import Row, Transaction
from rota_notifier import outcomes
from rota_notifier.outcomes import GIVE_UP_AFTER, GIVE_UP_TRIES, Outcome

TRIES = Counter("rota_deliveries_total", "Tries by how they ended.", ["kind", "outcome"])
SECONDS = Histogram(
    "rota_delivery_seconds",
    "From being queued to being delivered.",
    ["kind"],
    buckets=(0.1, 0.5, 1, 5, 30, 300, 3600, 86_400),
)

AGAIN = "Rota will try again."
_GAVE_UP = f"Rota gave up after {GIVE_UP_AFTER.days} days."

_DUE = """
    SELECT d.*, now() - d.created_at AS age, account.name AS account_name,
        member.email, member.removed_at,
        run.result, run.message AS run_message, run.kind AS run_kind, run.model,
        run.trigger_ids, run.planned_at, run.finished_at AS run_finished_at,
        connection.config, connection.deleted_at
    FROM (
        SELECT * FROM deliveries
        WHERE destination_id = %(id)s AND status = 'pending' AND next_try_at <= now()
        ORDER BY next_try_at, id LIMIT %(most)s
    ) d
    JOIN accounts account ON account.id = d.account_id
    LEFT JOIN members member ON member.id = d.member_id
    LEFT JOIN runs run ON run.id = d.run_id
    LEFT JOIN connections connection ON connection.id = d.destination_id
    ORDER BY d.next_try_at, d.id
"""
_RECORD = """
    UPDATE deliveries SET
        status = %(status)s, message = %(message)s, tries = tries + 1,
        next_try_at = coalesce(%(next_try_at)s::timestamptz, next_try_at),
        finished_at = CASE WHEN %(is_final)s THEN now() END,
        secret_link = CASE WHEN NOT %(is_final)s THEN secret_link END
    WHERE id = %(id)s AND status = 'pending'
"""
_EXPLAIN = """
    UPDATE deliveries SET message = %(message)s WHERE id = ANY(ARRAY(
        SELECT id FROM deliveries WHERE destination_id = %(id)s AND status = 'pending'
        ORDER BY next_try_at DESC LIMIT 1000
    )) AND tries = 0 AND status = 'pending'
"""
_GIVE_UP = """
    UPDATE deliveries SET
        status = 'failed', message = %(message)s, finished_at = now(), secret_link = NULL
    WHERE id = ANY(ARRAY(
        SELECT id FROM deliveries
        WHERE destination_id = %(id)s AND status = 'pending' AND next_try_at < %(before)s
        ORDER BY next_try_at LIMIT 1000
    )) AND status = 'pending'
    RETURNING account_id, routine_id, run_id, kind, destination_id, "to", traceparent
"""


async def due(tx: Transaction, destination_id: str, most: int) -> Sequence[Row]:
    return await tx.rows(_DUE, id=destination_id, most=most)


async def record(tx: Transaction, delivery: Row, outcome: Outcome, longest_rest: float) -> None:
    tries, next_try_at = delivery.tries + 1, None
    if not outcome.is_final and delivery.age > GIVE_UP_AFTER and tries >= GIVE_UP_TRIES:
        outcome = Outcome("failed", f"{outcome.message} {_GAVE_UP}")
    if outcome.kind in ("deferred", "faulted"):
        wait = outcomes.backoff(tries, outcomes.RESTS_IN_LONGEST_WAIT * longest_rest)
        next_try_at = tx.now + timedelta(seconds=wait)
    is_recorded = await tx.execute(
        _RECORD,
        id=delivery.id,
        status=outcome.kind if outcome.is_final else "pending",
        message=outcome.message if outcome.is_final else f"{outcome.message} {AGAIN}",
        next_try_at=next_try_at,
        is_final=outcome.is_final,
    )
    if is_recorded and outcome.kind == "failed":
        _report(tx, delivery, outcome.message)
    tx.on_commit.append(TRIES.labels(delivery.kind, outcome.kind).inc)
    if outcome.kind == "delivered":
        SECONDS.labels(delivery.kind).observe(delivery.age.total_seconds())


async def explain(tx: Transaction, destination_id: str, message: str) -> None:
    """Say on those that have had no try of their own why they wait."""
    await tx.execute(_EXPLAIN, id=destination_id, message=message)


async def give_up(tx: Transaction, destination_id: str, problem: str) -> None:
    """End those that have waited for days behind a destination that is down."""
    message, before = f"{problem} {_GAVE_UP}", tx.now - GIVE_UP_AFTER
    for delivery in await tx.rows(_GIVE_UP, id=destination_id, message=message, before=before):
        _report(tx, delivery, message)
        tx.on_commit.append(TRIES.labels(delivery.kind, "failed").inc)


def _report(tx: Transaction, delivery: Row, message: str) -> None:
    if delivery.kind != "mail":
        notices.request(
            tx,
            "undelivered",
            delivery.account_id,
            routine_id=delivery.routine_id,
            run_id=delivery.run_id,
            traceparent=delivery.traceparent,
            connection_id=delivery.destination_id,
            to=delivery.to,
            message=message,
        )
