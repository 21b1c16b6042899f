"""Counting the locked accounts' runs, and choosing the queues that a pass looks at."""

from collections.abc import Sequence
from itertools import islice, zip_longest

from rota.db import Row, Transaction, as_json
from rota_runner.admission.locking import worth_a_look
from rota_runner.admission.picture import Account, Choice, Queue
from rota_runner.admission.surveying import ask_about

# Apart from the lock, since a statement counts by what was committed before it began. And together
# with the delete, so that a run which ends after the count leaves a ready row behind.
_COUNT = """
    WITH seen AS (DELETE FROM ready WHERE queue_id = ANY(%(queue_ids)s))
    SELECT a.id, clock_timestamp() AS counted_at, running.*,
        EXISTS (SELECT FROM runs WHERE account_id = a.id AND status = 'queued' OFFSET 0) AS has_line
    FROM unnest(%(ids)s::text[]) AS a(id),
    LATERAL (
        SELECT count(*) FILTER (WHERE pool = 'event') AS event,
               count(*) FILTER (WHERE pool <> 'event') AS scheduled
        FROM runs WHERE account_id = a.id AND status = 'running'
    ) running
"""
# As many of the runs that wait for a slot, or for their agent, as may now start.
_BLOCKED = """
    SELECT a.id, ARRAY(
        (SELECT queue_id FROM runs
         WHERE account_id = a.id AND status = 'queued' AND reason = 'account_busy'
           AND pool = 'event' ORDER BY id LIMIT least(a.event, %(most)s))
        UNION ALL
        (SELECT queue_id FROM runs
         WHERE account_id = a.id AND status = 'queued' AND reason = 'account_busy'
           AND pool = 'scheduled' ORDER BY id LIMIT least(a.scheduled, %(most)s))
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
    ) AS queue_ids
    FROM json_to_recordset(%(accounts)s) AS a(id text, event int, scheduled int)
"""
# Only admission sets a later time, and it sets it anew at each look.
_FORGET_TIMERS = "DELETE FROM ready WHERE queue_id = ANY(%(ids)s) AND ready_at > clock_timestamp()"

_Place = tuple[str, Account]  # A queue's ID, and whose it is.


async def choose(tx: Transaction, locked: Sequence[Row], most: int) -> Choice:
    lines = []
    for row in locked:
        account = Account(row.id, tx.limits.of(row.limits), row.timezone)
        lines.append([(each, account) for each in worth_a_look(account, row, tx.now)])
    ready = _in_turn(lines, most)
    if not ready:
        return Choice([], [], tx.now)
    accounts = {account.id: account for account in ready.values()}
    counts = tx.ask(_COUNT, ids=list(accounts), queue_ids=list(ready))
    found = await ask_about(tx, ready)
    for count in counts.rows:
        accounts[count.id].count(count.event, count.scheduled)
    blocked = await _blocked(tx, [accounts[row.id] for row in counts.rows if row.has_line], most)
    if unread := {each: blocked[each] for each in blocked if each not in ready}:
        tx.ask(_FORGET_TIMERS, ids=list(unread))
        found |= await ask_about(tx, unread)
    # Runs that already wait for a slot go first, so an account's routines take turns too.
    chosen = (blocked | ready).items()
    queues = [Queue(each, account, found[each]) for each, account in chosen if each in found]
    return Choice(list(accounts.values()), queues, counts.rows[-1].counted_at)


async def _blocked(tx: Transaction, accounts: list[Account], most: int) -> dict[str, Account]:
    if not accounts:
        return {}
    by_id = {account.id: account for account in accounts}
    free = as_json([{"id": account.id, **account.free} for account in accounts])
    rows = await tx.rows(_BLOCKED, accounts=free, most=most)
    blocked = _in_turn([[(each, by_id[row.id]) for each in row.queue_ids] for row in rows], most)
    if len(blocked) == most:
        for row in rows:
            by_id[row.id].needs_another_look = bool(row.queue_ids)
    return blocked


def _in_turn(lines: list[list[_Place]], most: int) -> dict[str, Account]:
    """Each account's first, then each one's second, and so on."""
    return dict(islice((each for turn in zip_longest(*lines) for each in turn if each), most))
