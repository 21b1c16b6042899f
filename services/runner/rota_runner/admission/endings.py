"""Why a run will never start."""

from datetime import datetime, timedelta

from rota.routines import ScheduleStart
from rota.runs import EVENT_KINDS, Ending
from rota_runner.admission.picture import Candidate, Queue

_DELETED = "The routine was deleted."
_PAUSED = Ending("skipped", "paused", "The routine was paused or stopped before this could start.")
_OVERLAP = Ending("skipped", "previous_run_active", "The previous run had not finished.")
_CREATOR_LEFT = Ending(
    "skipped",
    "creator_left",
    "The member it acts as has left the account, or is now a viewer. An admin can take it over.",
)
_AGENT_REMOVED = Ending("skipped", "agent_removed", "Its agent was removed. Choose another.")
_AGENT_CLOSED = Ending(
    "skipped", "agent_removed", "Its creator may no longer use its agent. Choose another."
)
_AGENT_PAUSED = Ending("skipped", "agent_paused", "Its agent is paused.")
_CHANNEL_REMOVED = Ending("skipped", "channel_removed", "Its channel was removed. Choose another.")
_UNREADABLE = Ending(
    "failed", "internal_error", "Its stored settings cannot be read. Edit and save them again."
)
OUT_OF_BUDGET = Ending(
    "out_of_budget",
    "account_budget",
    "The account has spent its budget for this month. An operator can raise it.",
)


def why_never(candidate: Candidate, queue: Queue, since: datetime, now: datetime) -> Ending | None:
    """`since` is when the run, or one more trigger for it, began to wait."""
    footing, plan = candidate.footing, candidate.plan
    if footing.is_deleted:
        return Ending(
            "stopped" if candidate.has_started else "skipped", "routine_deleted", _DELETED
        )
    if not footing.is_member:
        return _CREATOR_LEFT
    if not footing.has_agent:
        return _AGENT_REMOVED
    if plan is None:
        return _UNREADABLE
    if candidate.has_started or candidate.kind == "approval":
        return None
    if _was_paused(candidate, since):
        return _PAUSED
    if plan.agent.paused:
        return _AGENT_PAUSED
    if not (
        plan.agent.members is None or footing.is_admin or footing.member_id in plan.agent.members
    ):
        return _AGENT_CLOSED
    if not footing.has_channel:
        return _CHANNEL_REMOVED
    if (longest := longest_wait(candidate, queue)) and now >= since + longest:
        seconds = round(longest.total_seconds())
        return Ending("skipped", "waited_too_long", f"It could not start within {seconds} seconds.")
    return None


def overlap(candidate: Candidate, unfinished: int) -> Ending | None:
    """`unfinished` counts the runs ahead of a new due time."""
    if candidate.kind != "schedule" or candidate.stored or candidate.in_turn:
        return None
    start = candidate.plan.routine.start if candidate.plan and candidate.plan.routine else None
    may_wait = isinstance(start, ScheduleStart) and start.overlap == "queue"
    return _OVERLAP if unfinished > may_wait else None


def longest_wait(candidate: Candidate, queue: Queue) -> timedelta | None:
    limits = queue.account.limits
    if candidate.has_started or candidate.kind == "approval":
        return None
    # A backtest's runs, like caught-up due times, wait for one another by design.
    is_patient = candidate.in_turn or (candidate.kind == "manual" and queue.routine is None)
    if is_patient or candidate.kind in EVENT_KINDS:
        return timedelta(seconds=limits.event_wait_seconds)
    return timedelta(seconds=limits.scheduled_wait_seconds)


def _was_paused(candidate: Candidate, since: datetime) -> bool:
    footing = candidate.footing
    if candidate.kind == "chat":
        return False
    if footing.skips_until and since <= footing.skips_until:
        return True
    # A trigger can commit just after the pause that it did not see.
    return candidate.kind != "manual" and footing.paused_reason == "by_member"
