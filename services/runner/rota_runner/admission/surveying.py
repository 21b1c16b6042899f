"""Reading what is in each chosen queue, and what its runs would stand on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from rota import plans
from rota.db import Row, Transaction, as_json
from rota.runs import EVENT_KINDS, journal
from rota.runs.statuses import IN_LINE
from rota_runner.admission.picture import Account, Candidate, Choice, Queue

# How many waiting triggers one look turns into runs, or into one skipped run.
_MOST_DUE_TIMES = 50
_MOST_SKIPPED = 500

_FOOTING = """
    r.name AS routine_name, r.state, r.paused_reason, r.skips_until,
    r.deleted_at IS NOT NULL AS is_deleted, r.revision_id AS routine_revision,
    s.revision_id AS skill_revision, a.revision_id AS agent_revision,
    a.deleted_at IS NULL AS has_agent, m.removed_at IS NULL AND m.role <> 'viewer' AS is_member,
    m.role = 'admin' AS is_admin, m.timezone
"""
_TRIGGER = "id AS trigger_id, occurred_at, due_at, in_turn, hops, traceparent"
# A queue whose run has just ended is often empty, and is dropped before the other joins.
_QUEUES = f"""
    SELECT q.*, running.*, first.*, (SELECT limits FROM accounts WHERE id = q.account_id),
        r.id AS routine_id, r.kind, r.agent_id, r.created_by AS member_id,
        coalesce(r.channel_id, r.conversation_id) AS conversation_id,
        r.channel_id IS NULL OR EXISTS (
            SELECT FROM conversations WHERE id = r.channel_id AND deleted_at IS NULL OFFSET 0
        ) AS has_channel,
        {_FOOTING}
    FROM (
        SELECT q.*, i.accepted, i.last_accepted_at,
            c.taken, c.held, c.hour, c.runs_this_hour, c.runs_last_hour,
            EXISTS (SELECT FROM runs WHERE queue_id = q.queue_id AND {IN_LINE} OFFSET 0) AS has_line
        FROM unnest(%(ids)s::text[], %(account_ids)s::text[]) AS q(queue_id, account_id)
        LEFT JOIN intakes i ON i.routine_id = ANY(ARRAY[q.queue_id])
        LEFT JOIN queues c ON c.routine_id = ANY(ARRAY[q.queue_id])
        OFFSET 0
    ) q
    LEFT JOIN LATERAL (
        SELECT claimed_at AS running_since, dry_run AS is_rehearsing FROM runs
        WHERE account_id = q.account_id AND queue_id = q.queue_id AND status = 'running' LIMIT 1
    ) running ON true
    LEFT JOIN LATERAL (
        SELECT {_TRIGGER} FROM triggers
        WHERE routine_id = q.queue_id AND position > q.taken ORDER BY position LIMIT 1
    ) first ON true
    LEFT JOIN routines r ON r.id = ANY(ARRAY[q.queue_id])
    LEFT JOIN agents a ON a.id = ANY(ARRAY[r.agent_id])
    LEFT JOIN members m ON m.id = ANY(ARRAY[r.created_by])
    LEFT JOIN skills s ON s.id = ANY(ARRAY[r.skill_id]) AND s.deleted_at IS NULL
    WHERE q.has_line OR q.accepted > q.taken - q.held
"""
_LINES = f"""
    SELECT run.*, true AS has_channel, {_FOOTING}
    FROM unnest(%(ids)s::text[]) AS q(id)
    CROSS JOIN LATERAL (
        SELECT * FROM runs WHERE queue_id = q.id AND {IN_LINE} ORDER BY id LIMIT 100 FOR UPDATE
    ) run
    LEFT JOIN routines r ON r.id = ANY(ARRAY[run.routine_id])
    LEFT JOIN agents a ON a.id = ANY(ARRAY[run.agent_id])
    LEFT JOIN members m ON m.id = ANY(ARRAY[run.member_id])
    LEFT JOIN skills s ON s.id = ANY(ARRAY[r.skill_id]) AND s.deleted_at IS NULL
"""
_WAITING = f"""
    SELECT q.id AS queue_id, t.*
    FROM json_to_recordset(%(queues)s) AS q(id text, taken bigint, most int),
    LATERAL (
        SELECT {_TRIGGER} FROM triggers
        WHERE routine_id = q.id AND position > q.taken ORDER BY position LIMIT q.most
    ) t
"""
_NTH_LATEST_START = """
    SELECT started_at FROM runs
    WHERE routine_id = %(id)s AND pool = 'event' AND started_at IS NOT NULL
    ORDER BY id DESC OFFSET %(n)s - 1 LIMIT 1
"""
_RUNNING_BY_AGENT = """
    SELECT account_id, agent_id, count(*) FROM runs
    WHERE account_id = ANY(%(ids)s) AND status = 'running' GROUP BY account_id, agent_id
"""


async def ask_about(tx: Transaction, queues: dict[str, Account]) -> dict[str, Row]:
    """Those of the queues in which anything waits."""
    rows = await tx.rows(_QUEUES, ids=list(queues), account_ids=[a.id for a in queues.values()])
    for row in rows:
        # Again, or a trigger that came after a change of limits could run under the old ones.
        queues[row.queue_id].limits = tx.limits.of(row.limits)
    return {row.queue_id: row for row in rows}


async def survey(tx: Transaction, choice: Choice) -> None:
    """Fill in each queue's candidates, and each account's other caps."""
    lined = {queue.id: queue for queue in choice.queues if queue.found.has_line}
    stored = await tx.rows(_LINES, ids=list(lined)) if lined else ()
    footings = [*stored, *(queue.routine for queue in choice.queues if queue.routine)]
    revision_ids = {each for footing in footings for each in _current(footing)}
    loaded = await plans.load(tx, revision_ids.union(*(run.plan or () for run in stored)))
    for run in stored:
        _line_up(lined[run.queue_id], run, loaded)
    with_triggers = [queue for queue in choice.queues if queue.found.trigger_id]
    await _read_waiting(tx, with_triggers, loaded, choice.now)
    await _read_caps(tx, choice.accounts, choice.queues, choice.now)


def hourly_counts(routine: Row, now: datetime) -> tuple[int, int, int]:
    """The clock hour, and the event runs started in it and in the one before."""
    hour = int(now.timestamp()) // 3600
    if routine.hour >= hour:
        return routine.hour, routine.runs_this_hour, routine.runs_last_hour
    return hour, 0, routine.runs_this_hour if routine.hour == hour - 1 else 0


def _current(footing: Row) -> list[str]:
    if footing.kind == "chat" or footing.routine_revision is None:
        return [footing.agent_revision]
    both = [footing.agent_revision, footing.routine_revision]
    return [*both, footing.skill_revision] if footing.skill_revision else both


def _line_up(queue: Queue, run: Row, loaded: dict[str, Any]) -> None:
    if run.status == "waiting":
        queue.is_held = True
        return
    # An edit applies to every run that has not begun.
    footing = queue.routine if queue.routine and not run.plan else run
    revision_ids = run.plan or _current(footing)
    candidate = Candidate(
        run.kind,
        list(run.trigger_ids),
        run.queued_at,
        run.planned_at,
        run.in_turn,
        run.hops,
        run.traceparent,
        footing,
        revision_ids,
        plans.assemble(revision_ids, loaded),
        run,
    )
    ahead = sum(each.has_started for each in queue.candidates)
    queue.candidates.insert(ahead if candidate.has_started else len(queue.candidates), candidate)


async def _read_waiting(
    tx: Transaction, queues: Sequence[Queue], loaded: dict[str, Any], now: datetime
) -> None:
    asked, plans_by_queue = [], {}
    for queue in queues:
        routine = queue.routine
        assert routine
        revision_ids = _current(routine)
        plan = plans.assemble(revision_ids, loaded)
        plans_by_queue[queue.id] = queue, revision_ids, plan
        most = _MOST_DUE_TIMES if routine.kind not in EVENT_KINDS else queue.batch_size(plan)
        if _may_skip_many(queue, now):
            most = _MOST_SKIPPED
        if (most := min(most, queue.triggers_left)) > 1:
            asked.append({"id": queue.id, "taken": routine.taken, "most": most})
        else:
            queue.waiting.append(queue.found)
    for trigger in await tx.rows(_WAITING, queues=as_json(asked)) if asked else ():
        plans_by_queue[trigger.queue_id][0].waiting.append(trigger)
    for queue, revision_ids, plan in plans_by_queue.values():
        # Each due time gets a run now. Calls and emails wait in the ledger, behind one queued run.
        while queue.waiting and not any(each.takes_triggers for each in queue.candidates):
            _add_candidate(queue, revision_ids, plan)


def _may_skip_many(queue: Queue, now: datetime) -> bool:
    routine = queue.routine
    assert routine
    if routine.is_deleted or routine.paused_reason == "by_member" or not routine.has_agent:
        return True
    expired = (
        now - timedelta(seconds=queue.account.limits.event_wait_seconds)
        if queue.candidates
        else now
    )
    return any(each.since < expired for each in queue.candidates)


def _add_candidate(queue: Queue, revision_ids: list[str], plan: plans.Plan | None) -> None:
    first, routine = queue.waiting[0], queue.routine
    assert routine
    candidate = Candidate(
        routine.kind,
        [],
        first.occurred_at,
        first.due_at or first.occurred_at,
        first.in_turn,
        first.hops,
        first.traceparent,
        routine,
        revision_ids,
        plan,
    )
    queue.take(1, candidate)
    queue.candidates.append(candidate)


async def _read_caps(
    tx: Transaction, accounts: list[Account], queues: list[Queue], now: datetime
) -> None:
    by_id, capped = {account.id: account for account in accounts}, set()
    for queue in queues:
        for candidate in queue.candidates:
            if candidate.plan and candidate.plan.agent.max_concurrent_runs:
                capped.add(queue.account.id)
            if candidate.takes_triggers and not queue.found.running_since:
                await _read_hour(tx, queue, now)
    if capped:
        for account_id, agent_id, count in await tx.rows(_RUNNING_BY_AGENT, ids=list(capped)):
            by_id[account_id].running_by_agent[agent_id] = count
    budgets = {a.id: b for a in accounts if (b := a.limits.monthly_budget_usd) is not None}
    if budgets:
        for account_id, spent in (await journal.spent_this_month(tx, list(budgets))).items():
            by_id[account_id].is_out_of_budget = spent >= budgets[account_id]


async def _read_hour(tx: Transaction, queue: Queue, now: datetime) -> None:
    """The limit holds for any 60 minutes. The two counters show when it cannot be near."""
    limit = queue.account.limits.event_runs_per_hour
    _, this_hour, last_hour = hourly_counts(queue.routine, now)
    if this_hour + last_hour >= limit:
        started_at = await tx.value(_NTH_LATEST_START, id=queue.id, n=limit)
        if started_at and started_at + timedelta(hours=1) > now:
            queue.hour_is_full_until = started_at + timedelta(hours=1)
