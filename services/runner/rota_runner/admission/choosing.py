"""Locking accounts, counting their runs, and choosing the queues that a pass looks at."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice, zip_longest

from rota import holds
from rota.db import Row, Transaction, as_json
from rota_runner.admission.picture import Account, Queue

_LOCK = f"""
    WITH chosen AS (
        SELECT s.account_id, s.served_at, due.queue_ids
        FROM (
            SELECT account_id, (array_agg(queue_id ORDER BY ready_at))[:%(most)s] AS queue_ids
            FROM ready WHERE ready_at <= now() AND NOT {holds.IS_HELD}
              AND coalesce(account_id = %(only)s, true)
            GROUP BY account_id
        ) due
        JOIN slots s ON s.account_id = ANY(ARRAY[due.account_id])
        ORDER BY s.served_at LIMIT %(most)s FOR UPDATE OF s SKIP LOCKED
    ), served AS (
        UPDATE slots SET served_at = now()
        WHERE account_id = ANY(ARRAY(SELECT account_id FROM chosen))
    )
    SELECT a.id, a.limits, a.timezone, chosen.queue_ids
    FROM chosen JOIN accounts a ON a.id = ANY(ARRAY[chosen.account_id]) ORDER BY chosen.served_at
"""
# Apart from the lock, since a statement counts by what was committed before it began. And together
# with the delete, so that a run which ends after the count leaves a ready row behind.
_COUNT = """
    WITH seen AS (DELETE FROM ready WHERE queue_id = ANY(%(queue_ids)s))
    SELECT a.id, clock_timestamp() AS counted_at, free.*,
        CASE WHEN EXISTS (
            SELECT FROM runs WHERE account_id = a.id AND status = 'queued' OFFSET 0
        ) THEN ARRAY(
            (SELECT queue_id FROM runs
             WHERE account_id = a.id AND status = 'queued' AND reason = 'account_busy'
               AND pool = 'event' ORDER BY id LIMIT least(free.event, %(most)s))
            UNION ALL
            (SELECT queue_id FROM runs
             WHERE account_id = a.id AND status = 'queued' AND reason = 'account_busy'
               AND pool = 'scheduled' ORDER BY id LIMIT least(free.scheduled, %(most)s))
            UNION ALL
            SELECT next.queue_id FROM (
                SELECT agent_id, array_agg(queue_id ORDER BY id) AS queue_ids FROM runs
                WHERE account_id = a.id AND status = 'queued' AND reason = 'agent_busy'
                GROUP BY agent_id
            ) line,
            unnest(line.queue_ids[:(
                SELECT coalesce((config->>'max_concurrent_runs')::int, 1000000) - count(r.id)::int
                FROM agents LEFT JOIN runs r
                    ON r.account_id = a.id AND r.status = 'running' AND r.agent_id = agents.id
                WHERE agents.id = line.agent_id GROUP BY agents.id
            )]) AS next(queue_id)
        ) END AS blocked
    FROM json_to_recordset(%(accounts)s) AS a(id text, event int, scheduled int),
    LATERAL (
        SELECT greatest(0, a.event - count(*) FILTER (WHERE pool = 'event')) AS event,
               greatest(0, a.scheduled - count(*) FILTER (WHERE pool <> 'event')) AS scheduled
        FROM runs WHERE account_id = a.id AND status = 'running'
    ) free
"""
# Only admission sets a later time, and it sets it anew at each look.
_FORGET_TIMERS = "DELETE FROM ready WHERE queue_id = ANY(%(ids)s) AND ready_at > clock_timestamp()"
_POSTPONE = """
    UPDATE ready SET ready_at = now() + make_interval(secs => %(seconds)s)
    WHERE account_id = %(id)s AND ready_at <= now()
"""


async def lock_accounts(tx: Transaction, most: int, only: str | None) -> Sequence[Row]:
    """Those with a ready queue that no other runner has, least recently served first."""
    return await tx.rows(_LOCK, most=most, only=only)


async def postpone(tx: Transaction, account_id: str) -> None:
    await tx.execute(_POSTPONE, id=account_id, seconds=tx.settings.lease_seconds)


async def choose(
    tx: Transaction, rows: Sequence[Row], most: int
) -> tuple[list[Account], list[Queue], datetime]:
    """The locked accounts, the queues to look at in their turn, and the time of the count."""
    accounts = {row.id: Account(row.id, tx.limits.of(row.limits), row.timezone) for row in rows}
    ready = _in_turn(
        [[(row.id, each) for each in dict.fromkeys(row.queue_ids)] for row in rows], most
    )
    caps = [
        {
            "id": a.id,
            "event": a.limits.concurrent_runs,
            "scheduled": a.limits.concurrent_scheduled_runs,
        }
        for a in accounts.values()
    ]
    counts = await tx.rows(
        _COUNT, accounts=as_json(caps), queue_ids=[each for _, each in ready], most=most
    )
    for count in counts:
        accounts[count.id].free = {"event": count.event, "scheduled": count.scheduled}
    lines = [[(count.id, each) for each in count.blocked] for count in counts if count.blocked]
    blocked = _in_turn(lines, most)
    if blocked:
        await tx.execute(_FORGET_TIMERS, ids=[each for _, each in blocked])
    if len(blocked) == most:
        for line in lines:
            accounts[line[0][0]].needs_another_look = True
    # Runs that already wait for a slot go first, so an account's routines take turns too.
    chosen = dict.fromkeys([*blocked, *ready])
    queues = [Queue(queue_id, accounts[account_id]) for account_id, queue_id in chosen]
    return list(accounts.values()), queues, counts[-1].counted_at


def _in_turn(lines: list[list[tuple[str, str]]], most: int) -> list[tuple[str, str]]:
    """Each account's first, then each one's second, and so on."""
    return list(islice((each for turn in zip_longest(*lines) for each in turn if each), most))
