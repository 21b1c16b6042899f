"""Ending runs. Whoever ends one, for whatever reason, does it here."""

from collections.abc import Sequence
from typing import NamedTuple

from prometheus_client import Counter

from rota import queues
from rota.db import Row, Transaction, as_json
from rota.runs import consequences, events, journal
from rota.runs.journal import NO_USAGE, Page
from rota.runs.statuses import Status, allows
from rota_contracts import FinishedRunData, RunFinished

FINISHED = Counter("rota_runs_finished_total", "Runs by how they ended.", ["status", "reason"])

_FINISH = f"""
    WITH ended AS (
        UPDATE runs r SET
            status = e.status, reason = e.reason, message = e.message, result = e.result,
            finished_at = now(), lease_until = NULL, sequence = r.sequence + 1,
            journalled = greatest(r.journalled, e.journalled),
            input_tokens = r.input_tokens + e.input_tokens,
            output_tokens = r.output_tokens + e.output_tokens,
            cost_usd = r.cost_usd + e.cost_usd
        FROM json_to_recordset(%(endings)s) AS e(
            id text, attempt int, status text, reason text, message text, result text,
            journalled int, input_tokens bigint, output_tokens bigint, cost_usd float8
        )
        WHERE r.id = ANY(ARRAY[e.id]) AND {allows("r.status", "e.status")}
          AND (e.attempt IS NULL OR r.attempt = e.attempt AND r.status = 'running')
        RETURNING {events.RETURNED}, r.agent_id, r.conversation_id, r.notifies, r.cost_usd
    )
    SELECT ended.*, routine.name AS routine_name, routine.is_failing
    FROM ended LEFT JOIN routines routine ON routine.id = ANY(ARRAY[ended.routine_id])
"""


class Ending(NamedTuple):
    status: Status
    reason: str | None = None
    message: str | None = None  # A sentence: what happened, and what to do about it.
    result: str | None = None


class Finish(NamedTuple):
    run_id: str
    ending: Ending
    # From the run's own runner: it fences the write, and holds the last of the journal.
    page: Page | None = None


async def finish(tx: Transaction, finishes: Sequence[Finish]) -> dict[str, Row]:
    """End each run whose status allows it, and return those by ID.

    A process that is not a runner also calls `queues.wake`, as the next run may now start.
    """
    rows = await tx.rows(_FINISH, endings=as_json([_parameters(each) for each in finishes]))
    ended = {row.id: row for row in rows}
    done = [each for each in finishes if each.run_id in ended]
    await journal.store(tx, [each.page for each in done if each.page])
    for run_id, ending, _ in done:
        run = ended[run_id]
        data = FinishedRunData(**events.about(run, run.routine_name), cost_usd=run.cost_usd)
        tx.announce(RunFinished, data, run.traceparent)
        queues.mark_ready(tx, run.account_id, run.queue_id)
        if not run.dry_run:
            await consequences.follow(tx, run, ending.message, ending.result)
    tx.on_commit.append(lambda: _count(rows))
    return ended


def _parameters(each: Finish) -> dict[str, object]:
    ending, page = each.ending, each.page
    usage = page.usage if page else NO_USAGE
    return {
        "id": each.run_id,
        "attempt": page.attempt if page else None,
        "status": ending.status,
        "reason": ending.reason,
        "message": ending.message,
        "result": ending.result,
        "journalled": page.entries[-1].position + 1 if page and page.entries else 0,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cost_usd": usage.cost_usd,
    }


def _count(runs: Sequence[Row]) -> None:
    outcomes = [(run.status, run.reason or "") for run in runs]
    for outcome in set(outcomes):
        FINISHED.labels(*outcome).inc(outcomes.count(outcome))
