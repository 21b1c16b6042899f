"""Keeping the leases of our runs, giving runs back, and rescuing those of a dead runner."""

import logging
import time
from collections.abc import Sequence

from prometheus_client import Counter

from rota import queues, runs
from rota.db import Database, Transaction, as_json
from rota.runs import Ending
from rota.runs.statuses import allows

log = logging.getLogger(__name__)

RESCUED = Counter("rota_runs_rescued_total", "Runs taken from a runner whose lease ran out.")

MOST_CRASHES = 3
_INTERRUPTED = Ending(
    "failed",
    "interrupted",
    f"Its runner died {MOST_CRASHES} times on it. Check the runners' memory and logs.",
)

_OURS = """
    SELECT r.id, r.attempt FROM json_to_recordset(%(claims)s) AS c(id text, attempt int)
    JOIN runs r ON r.id = ANY(ARRAY[c.id]) AND r.attempt = c.attempt AND r.status || '' = 'running'
"""
# A locked run is being written by its own task, which renews or ends the lease itself.
_RENEW = f"""
    WITH renewed AS (
        UPDATE runs SET lease_until = now() + make_interval(secs => %(lease)s)
        WHERE id = ANY(ARRAY(SELECT id FROM ({_OURS} FOR UPDATE OF r SKIP LOCKED) free))
    )
    {_OURS}
"""
_REQUEUE = f"""
    UPDATE runs SET
        status = 'queued', lease_until = NULL, queued_at = now(), crashes = crashes + %(crashes)s,
        seconds_used = seconds_used + greatest(0, extract(epoch FROM
            CASE %(crashes)s WHEN 0 THEN now()
            ELSE lease_until - make_interval(secs => %(lease)s) END - claimed_at))
    WHERE id = %(id)s AND attempt = %(attempt)s AND status = 'running'
      AND {allows("status", "'queued'")}
    RETURNING account_id, queue_id
"""
_ABANDONED = """
    SELECT id, attempt, crashes FROM runs WHERE status = 'running' AND lease_until < now()
    ORDER BY account_id, queue_id LIMIT 200 FOR UPDATE SKIP LOCKED
"""


async def renew(tx: Transaction, claims: Sequence[tuple[str, int]]) -> set[tuple[str, int]]:
    """Extend each run and attempt's lease, and return those that are no longer ours."""
    asked = as_json([{"id": run_id, "attempt": attempt} for run_id, attempt in claims])
    ours = await tx.rows(_RENEW, claims=asked, lease=tx.settings.lease_seconds)
    return set(claims).difference(map(tuple, ours))


async def give_back(tx: Transaction, run_id: str, attempt: int, *, crashed: bool = False) -> None:
    """Queue a running run again, for any runner to resume from its journal."""
    lease = tx.settings.lease_seconds
    run = await tx.row(_REQUEUE, id=run_id, attempt=attempt, crashes=int(crashed), lease=lease)
    if run:
        queues.wake(tx, run.account_id, run.queue_id)


async def rescue(tx: Transaction) -> int:
    """Take back one batch of runs whose lease has run out, and return how many."""
    abandoned = await tx.rows(_ABANDONED)
    for run in abandoned:
        log.warning("A run lost its runner.", extra={"run_id": run.id, "attempt": run.attempt})
        if run.crashes + 1 < MOST_CRASHES:
            await give_back(tx, run.id, run.attempt, crashed=True)
        else:
            await runs.end(tx, run.id, _INTERRUPTED)
    tx.on_commit.append(lambda: RESCUED.inc(len(abandoned)))
    return len(abandoned)


class Rescuer:
    """An outage of Postgres stops every heartbeat, so after one it first waits a lease."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._in_touch_since = self._last_in_touch = float("-inf")

    async def step(self) -> int:
        settings, last_in_touch = self._db.settings, self._last_in_touch
        self._last_in_touch = float("-inf")
        async with self._db.begin(keyed=True) as tx:
            now = time.monotonic()
            if now - last_in_touch > 2 * settings.heartbeat_seconds:
                self._in_touch_since = now
            is_sure = now - self._in_touch_since >= settings.lease_seconds
            rescued = await rescue(tx) if is_sure else 0
        self._last_in_touch = now
        return rescued
