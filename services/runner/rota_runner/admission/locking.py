"""Locking the accounts that have a ready queue, and picking the queues that are worth a look."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from rota import holds
from rota.db import Row, Transaction
from rota_runner.admission.picture import BRIEF, Account

# In a burst, the runs of one pass end while the next is made for other accounts, so Postgres and
# the runner work side by side.
_MOST_ACCOUNTS = 100
# However quickly an account's slots turn over, what has waited this long gets a queued run.
_PATIENCE = timedelta(seconds=10)

# Its count of running runs is only a guide, since it is taken before the lock.
_LOCK = f"""
    WITH chosen AS (
        SELECT s.served_at, due.*
        FROM (
            SELECT account_id,
                array_agg(queue_id) FILTER (WHERE arrival = 'event') AS event,
                array_agg(queue_id) FILTER (WHERE arrival = 'scheduled') AS scheduled,
                array_agg(queue_id) FILTER (WHERE arrival IS NULL) AS others,
                min(ready_at) AS since
            FROM (
                SELECT * FROM ready WHERE ready_at <= now() AND NOT {holds.IS_HELD}
                  AND coalesce(account_id = %(only)s, true)
                ORDER BY ready_at
            ) oldest_first
            GROUP BY account_id
        ) due
        JOIN slots s ON s.account_id = ANY(ARRAY[due.account_id])
        ORDER BY s.served_at LIMIT %(accounts)s FOR UPDATE OF s SKIP LOCKED
    )
    SELECT a.id, a.limits, a.timezone, chosen.since, running.*,
        chosen.event[:share], chosen.scheduled[:share], chosen.others[:share]
    FROM chosen JOIN accounts a ON a.id = ANY(ARRAY[chosen.account_id]),
    (SELECT (%(queues)s / nullif(count(*), 0))::int AS share FROM chosen) each,
    LATERAL (
        SELECT count(*) FILTER (WHERE pool = 'event') AS running_event,
               count(*) FILTER (WHERE pool <> 'event') AS running_scheduled,
               max(claimed_at) AS last_claimed_at
        FROM runs WHERE account_id = a.id AND status = 'running'
    ) running
    ORDER BY chosen.served_at
"""
_SERVED = "UPDATE slots SET served_at = now() WHERE account_id = ANY(%(ids)s)"
_POSTPONE = """
    UPDATE ready SET ready_at = now() + make_interval(secs => %(seconds)s)
    WHERE account_id = %(id)s AND ready_at <= now()
"""


async def lock_accounts(tx: Transaction, most: int, only: str | None) -> Sequence[Row]:
    """Those with a ready queue that no other runner has, least recently served first."""
    locked = await tx.rows(_LOCK, accounts=min(most, _MOST_ACCOUNTS), queues=most, only=only)
    if len(locked) >= min(most, 2):  # An account that is alone takes nobody's turn.
        tx.ask(_SERVED, ids=[row.id for row in locked])
    return locked


async def postpone(tx: Transaction, account_id: str) -> None:
    await tx.execute(_POSTPONE, id=account_id, seconds=tx.settings.lease_seconds)


def worth_a_look(account: Account, locked: Row, now: datetime) -> list[str]:
    """While an account's slots turn over quickly, new triggers are left until one is free.

    Giving each a queued run, only to start it a moment later, would double the cost of a burst.
    """
    event, scheduled = locked.event or [], locked.scheduled or []
    is_moving = locked.last_claimed_at is None or now < locked.last_claimed_at + BRIEF
    if is_moving and now < locked.since + _PATIENCE:
        event = _first(event, account.limits.concurrent_runs - locked.running_event)
        free = account.limits.concurrent_scheduled_runs - locked.running_scheduled
        scheduled = _first(scheduled, free)
    # New triggers go before a queue whose run has just ended, so that routines take turns.
    return list(dict.fromkeys([*scheduled, *event, *(locked.others or ())]))


def _first(queue_ids: list[str], count: int) -> list[str]:
    return list(dict.fromkeys(queue_ids))[: max(count, 0)]
