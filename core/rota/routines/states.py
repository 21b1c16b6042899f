"""A routine's state, and all that follows when it or its settings change.

Lock in this order: the routine, its due time, its intake.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from sqlalchemy import func, select, update

from rota import queues, schedules
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.routines.config import LoopStart, PausedReason, RoutineConfig, ScheduleStart, Start, State
from rota.tables import due_times, routine_changes, routines
from rota.tables.notifier import expectation_checks
from rota_contracts import RoutineChanged, RoutineData, RoutinePaused

TIMED_KINDS = ("schedule", "loop")
_MOST_COUNTED = 200
_TIMED_EXPECTATIONS = ("finish_within_seconds", "trigger_every_seconds")


async def lock(tx: Transaction, routine_id: str) -> Row | None:
    """The routine, unless it is deleted."""
    query = select(routines).where(routines.c.id == routine_id, routines.c.deleted_at.is_(None))
    return await tx.row(query.with_for_update(key_share=True))


def keeps_triggers(routine: Row) -> bool:
    """Whether triggers are accepted and wait for the resume: nobody chose this pause."""
    return routine.paused_reason not in (None, "by_member") and routine.kind not in TIMED_KINDS


async def pause(tx: Transaction, routine: Row, reason: PausedReason) -> Row:
    if reason != "broken":
        await _close_overdue(tx, routine, "paused")
    skips = reason == "by_member" or routine.kind in TIMED_KINDS
    columns = {"skips_until": tx.now} if skips else {}
    routine = await _enter(tx, routine, "paused", paused_reason=reason, **columns)
    tx.announce(RoutinePaused, _data(routine))
    return routine


async def activate(tx: Transaction, routine: Row) -> Row:
    """Resume, or activate a draft. It starts from now, and makes up no due times."""
    state = reschedule(tx, routine, "active")
    fired = select(due_times.c.fired).where(due_times.c.routine_id == routine.id)
    if routine.kind == "loop" and await tx.value(fired):  # Only its first run starts at once.
        gap = timedelta(seconds=routine.config["start"]["every_seconds"])
        tx.change(due_times, routine.id, next_due_at=tx.now + gap)
    return await _enter(tx, routine, state, failures=0)


async def follow_edit(tx: Transaction, before: Row, routine: Row) -> Row:
    """New times apply from now, and can end a schedule or bring it back."""
    old, new = before.config["start"], routine.config["start"]
    if old.get("schedule") != new.get("schedule") and routine.state in ("active", "ended"):
        await _close_overdue(tx, before, "missed")
        return await _enter(tx, routine, reschedule(tx, routine, "active"))
    if routine.kind == "loop" and old["every_seconds"] != new["every_seconds"]:
        due, longer = due_times.c.next_due_at, new["every_seconds"] - old["every_seconds"]
        statement = update(due_times).where(due_times.c.routine_id == routine.id, due > tx.now)
        moved = func.greatest(due + timedelta(seconds=longer), tx.now)
        await tx.execute(statement.values(next_due_at=moved))
    changed(tx, routine)
    return routine


async def end(tx: Transaction, routine: Row, *, skip_queued: bool = False) -> Row:
    columns = {"skips_until": tx.now} if skip_queued else {}
    return await _enter(tx, routine, "ended", **columns)


def reschedule(tx: Transaction, routine: Row, state: State) -> State:
    """Set the next due time from now. Returns the state, or `ended` if no time is left."""
    if routine.kind not in TIMED_KINDS:
        return state
    due = None
    if state == "active":
        due = first_due(RoutineConfig.model_validate(routine.config).start, tx.now)
    tx.change(due_times, routine.id, next_due_at=due)
    return "ended" if state == "active" and due is None else state


def first_due(start: Start, now: datetime) -> datetime | None:
    if isinstance(start, ScheduleStart):
        return schedules.next_time(start.schedule, now)
    return now if isinstance(start, LoopStart) else None


def changed(tx: Transaction, routine: Row) -> None:
    """Record and announce the routine as it now is."""
    tx.add(
        routine_changes,
        id=new_id("chg"),
        routine_id=routine.id,
        state=routine.state,
        paused_reason=routine.paused_reason,
        revision_id=routine.revision_id,
    )
    expect = routine.config.get("expect") or {}
    if routine.state == "active" and any(map(expect.get, _TIMED_EXPECTATIONS)):
        tx.add(expectation_checks, routine_id=routine.id)
    tx.announce(RoutineChanged, _data(routine))
    queues.wake(tx, routine.account_id, routine.id)


async def _enter(tx: Transaction, routine: Row, state: State, **columns: Any) -> Row:
    statement = update(routines).where(routines.c.id == routine.id).returning(routines)
    routine = await tx.row(statement.values({"state": state, "paused_reason": None, **columns}))
    if state != "active":
        reschedule(tx, routine, state)
    changed(tx, routine)
    return routine


async def _close_overdue(tx: Transaction, routine: Row, reason: str) -> None:
    """Times that are due, but that no scheduler has got to, would vanish with the next due time."""
    # The cycle is in the behaviour: a run's failure can pause, and a pause can skip a run.
    from rota import runs, triggers

    query = select(due_times.c.next_due_at).where(due_times.c.routine_id == routine.id)
    due = await tx.value(query) if routine.kind == "schedule" else None
    if due is None or due > tx.now:
        return
    times = schedules.times_after(schedules.read_schedule(routine.config["start"]["schedule"]), due)
    count = 1 + sum(time <= tx.now for time in islice(times, _MOST_COUNTED - 1))
    message = (
        f"{count}{' or more' if count == _MOST_COUNTED else ''} due time(s), from "
        f"{due:%Y-%m-%d %H:%M:%S} UTC, had not started when the routine was changed."
    )
    skipped = runs.Ending("skipped", reason, message)
    offer = triggers.Offer(routine.id, "schedule", due_at=due, fingerprint=due.isoformat())
    await triggers.record(tx, [replace(offer, skipped=skipped)])


def _data(routine: Row) -> RoutineData:
    return RoutineData(
        account_id=routine.account_id,
        routine_id=routine.id,
        routine_name=routine.name,
        kind=routine.kind,
        version=routine.version,
        state=routine.state,
        paused_reason=routine.paused_reason,
        deleted=routine.deleted_at is not None,
    )
