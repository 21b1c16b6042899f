"""What a routine was at some moment: its state, its zone, and what it was waiting for."""

from datetime import datetime, timedelta

from sqlalchemy import select

from rota import schedules, tables
from rota.db import Row, Transaction
from rota.inboxes import health
from rota.ledger.wording import Clock
from rota.routines.states import TIMED_KINDS

_changes = tables.routine_changes

_STATES = {
    "active": "was active",
    "draft": "was a draft, which nothing starts",
    "ended": "had ended, with no times or runs left",
    "by_member": "was paused by a member",
    "failures": "was paused after too many failures in a row",
    "idle": "was paused because nobody had used the account",
    "broken": "was paused because its stored settings could not be read",
}
# The scheduler is not late for a time that is only this far past.
_PROMPT = timedelta(seconds=5)


async def change_at(tx: Transaction, routine_id: str, moment: datetime) -> Row | None:
    """The state and settings in force at that moment."""
    return await tx.row(
        select(_changes, tables.revisions.c.config)
        .join(tables.revisions, tables.revisions.c.id == _changes.c.revision_id)
        .where(_changes.c.routine_id == routine_id, _changes.c.changed_at <= moment)
        .order_by(_changes.c.changed_at.desc(), _changes.c.id.desc())
        .limit(1)
    )


async def standing(
    tx: Transaction, routine: Row, change: Row | None, clock: Clock, private: bool
) -> list[str]:
    at = f"At {clock.in_full(clock.moment)} ({clock.zone})"
    if routine.deleted_at and routine.deleted_at <= clock.moment:
        return [f"{at} the routine was gone: it was deleted at {clock(routine.deleted_at)}."]
    if change is None:
        return [f"{at} the routine existed, but its history no longer goes back that far."]
    state = _STATES[change.paused_reason or change.state]
    sentences = [f"{at} the routine {state}; it had last changed at {clock(change.changed_at)}."]
    if routine.kind not in TIMED_KINDS and change.state == "paused":
        waits = change.paused_reason != "by_member"
        sentences.append(f"What came in {'waited for the resume' if waits else 'was refused'}.")
    if routine.kind == "schedule":
        sentences += _schedule(change, clock)
    if routine.kind in TIMED_KINDS:
        due = await tx.value(
            select(tables.due_times.c.next_due_at).filter_by(routine_id=routine.id)
        )
        if due and due <= min(clock.moment, tx.now - _PROMPT):
            sentences.append(f"The scheduler has not yet recorded the due time {clock(due)}.")
    if routine.inbox_id:
        sentences += await _inbox(tx, routine.inbox_id, clock, private)
    return sentences


def _schedule(change: Row, clock: Clock) -> list[str]:
    try:
        schedule = schedules.read_schedule(change.config["start"]["schedule"])
        sentences = [f"Its schedule was: {schedules.describe(schedule, clock.moment)}."]
        following = schedules.next_time(schedule, clock.moment)
    except schedules.ScheduleError as error:
        return [f"Its schedule cannot be read. {error.message}"]
    if following and change.state == "active":
        sentences.append(f"Its next time after that was {clock(following)}.")
    return sentences


async def _inbox(tx: Transaction, inbox_id: str, clock: Clock, private: bool) -> list[str]:
    watch = (await health.of(tx, [inbox_id])).get(inbox_id)
    if watch and watch.failing_since:
        cause = f" {watch.problem}" if private else ""
        return [f"Its inbox has been failing since {clock(watch.failing_since)}.{cause}"]
    if watch and watch.checked_at:
        return [f"Its inbox was last checked at {clock(watch.checked_at)}."]
    return ["Its inbox has not been checked yet."]
