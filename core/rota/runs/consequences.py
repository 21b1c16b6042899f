"""What follows from a run's end: its post, its routine's failures, and its notices."""

from typing import Any

from rota import accounts, conversations, notices
from rota.db import Row, Transaction
from rota.routines import states
from rota.runs.statuses import FAILURES
from rota.tables import routines

# Runs that nobody set off by hand. Only these count towards a routine's failures.
_UNATTENDED = ("schedule", "loop", "webhook", "email")
# Work that is lost to something nobody chose.
_LOST = {
    "missed",
    "approval_expired",
    "waited_too_long",
    "agent_removed",
    "creator_left",
    "channel_removed",
    "model_not_allowed",
}
_NEXT = {
    "schedule": "It runs again at its next time.",
    "loop": "It runs again at its next time, if it has runs left.",
    "webhook": "Later calls still start runs. Replay this run's triggers to try them again.",
    "email": "Later emails still start runs. Replay this run's triggers to try them again.",
    "manual": "Run it again when that is put right.",
    "approval": "The approved action will not be tried again.",
    "chat": "Send your message again to retry.",
}


async def follow(tx: Transaction, run: Row, message: str | None, result: str | None) -> None:
    if run.status == "succeeded":
        await _succeeded(tx, run, message, result)
    elif run.status in FAILURES:
        await _failed(tx, run, message)
    elif run.reason in _LOST:
        if run.status == "expired" or run.kind in ("chat", "approval"):
            _post_note(tx, run, message, _NEXT[run.kind])
        _request(tx, "lost", run, reason=run.reason)


async def _succeeded(tx: Transaction, run: Row, message: str | None, result: str | None) -> None:
    if result and run.reason != "nothing_to_report":
        _post(tx, run, "assistant", f"{result}\n\n{message}" if message else result)
        if run.notifies:
            _request(tx, "result", run)
    is_recovery = run.is_failing and run.kind in _UNATTENDED
    if not (is_recovery or run.reason == "done") or not run.routine_id:
        return
    routine = await states.lock(tx, run.routine_id)
    if routine and is_recovery:
        tx.change(routines, routine.id, failures=0, is_failing=False)
        _request(tx, "recovered", run)
    if routine and run.reason == "done" and routine.kind == "loop" and routine.state != "ended":
        await states.end(tx, routine, skip_queued=True)


async def _failed(tx: Transaction, run: Row, message: str | None) -> None:
    routine = await states.lock(tx, run.routine_id) if run.kind in _UNATTENDED else None
    _request(tx, "failed", run, is_first=bool(routine and not routine.is_failing))
    what_next = _NEXT[run.kind]
    if routine:
        failures = routine.failures + 1
        tx.change(routines, routine.id, failures=failures, is_failing=True)
        limits = await accounts.limits_of(tx, run.account_id)
        if routine.state == "active" and failures >= limits.failures_to_pause:
            await states.pause(tx, routine, "failures")
            _request(tx, "paused", run, failures=failures)
            what_next = f"That makes {failures} in a row, so it is paused until it is resumed."
        elif routine.state != "active":
            what_next = f"The routine is {routine.state}, so it will not run again by itself."
    _post_note(tx, run, message, what_next)


def _post_note(tx: Transaction, run: Row, message: str | None, what_next: str) -> None:
    subject = f'"{run.routine_name}"' if run.routine_name else "The reply"
    _post(tx, run, "note", f"{subject} did not finish. {message or run.reason} {what_next}")


def _post(tx: Transaction, run: Row, role: Any, text: str) -> None:
    if run.conversation_id:
        conversations.post(
            tx,
            run.conversation_id,
            role,
            text,
            author_id=run.agent_id,
            run_id=run.id,
            routine_id=run.routine_id,
        )


def _request(tx: Transaction, cause: notices.Cause, run: Row, **detail: Any) -> None:
    if run.routine_id:
        about = {"routine_id": run.routine_id, "run_id": run.id, "traceparent": run.traceparent}
        notices.request(tx, cause, run.account_id, **about, **detail)
