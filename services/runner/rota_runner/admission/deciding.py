"""Deciding each candidate's fate. Nothing here reads or writes."""

from datetime import datetime, timedelta
from itertools import takewhile

from rota.routines import WebhookStart
from rota.runs.statuses import pool_of
from rota_runner.admission import endings
from rota_runner.admission.picture import Candidate, Queue

# A steady stream of calls waits at most this many times the routine's debounce.
_LONGEST_DEBOUNCE = 5


def decide(queue: Queue, now: datetime, has_room: bool) -> bool:
    """Returns whether one of the queue's runs starts."""
    is_taken = queue.found.running_since is not None
    unfinished = (is_taken and not queue.found.is_rehearsing) + queue.is_held
    starts = False
    for candidate in queue.candidates:
        ending = endings.why_never(candidate, queue, candidate.since, now)
        candidate.ending = ending or endings.overlap(candidate, unfinished)
        if candidate.ending:
            _end_alike(candidate, queue, now)
            continue
        unfinished += 1
        candidate.reason = _own_wait(candidate, queue, now)
        if not candidate.reason and (is_taken or (queue.is_held and not candidate.has_started)):
            candidate.reason = "routine_busy"
        elif not candidate.reason:
            is_taken = True
            starts = _try_to_start(candidate, queue, now, has_room)
        if not candidate.starts and (longest := endings.longest_wait(candidate, queue)):
            queue.look_again(candidate.since + longest)
    return starts


def _end_alike(candidate: Candidate, queue: Queue, now: datetime) -> None:
    """Triggers that are skipped for one reason share a run."""
    if candidate.takes_triggers and candidate.ending and candidate.ending.status == "skipped":
        alike = takewhile(
            lambda each: (
                endings.why_never(candidate, queue, each.occurred_at, now) == candidate.ending
            ),
            queue.waiting,
        )
        queue.take(len(list(alike)), candidate)


def _own_wait(candidate: Candidate, queue: Queue, now: datetime) -> str | None:
    """What holds this run back without holding back those behind it."""
    if not candidate.takes_triggers:
        return None
    routine, plan = candidate.footing, candidate.plan
    if routine.state == "paused":
        return "paused"
    start = plan.routine.start if plan and plan.routine else None
    if isinstance(start, WebhookStart) and start.debounce_seconds:
        quiet = timedelta(seconds=start.debounce_seconds)
        until = min(routine.last_accepted_at + quiet, candidate.since + _LONGEST_DEBOUNCE * quiet)
        if until > now:
            queue.look_again(until)
            return "debounce"
    if queue.hour_is_full_until:
        queue.look_again(queue.hour_is_full_until)
        return "hourly_limit"
    return None


def _try_to_start(candidate: Candidate, queue: Queue, now: datetime, has_room: bool) -> bool:
    assert candidate.plan
    account, pool, agent_id = queue.account, pool_of(candidate.kind), candidate.footing.agent_id
    agent_cap = candidate.plan.agent.max_concurrent_runs
    agent_runs = account.running_by_agent.get(agent_id, 0)
    if agent_cap and agent_runs >= agent_cap:
        candidate.reason = "agent_busy"
        return False
    if account.free[pool] <= 0:
        candidate.reason = "account_busy"
        return False
    if not has_room:
        queue.look_again(now)
        return False
    if candidate.takes_triggers:
        queue.take(queue.batch_size(candidate.plan) - len(candidate.trigger_ids), candidate)
    # An approved call uses no model, and a run that has begun checks the budget as it goes.
    if account.is_out_of_budget and not candidate.has_started and candidate.kind != "approval":
        candidate.ending = endings.OUT_OF_BUDGET
        return False
    account.free[pool] -= 1
    account.running_by_agent[agent_id] = agent_runs + 1
    candidate.starts = True
    return True
