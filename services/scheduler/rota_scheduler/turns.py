"""What a due routine's turn comes to: its triggers, and when it is next due."""

from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from rota.db import Row
from rota.routines import LoopStart, ScheduleStart
from rota.runs import Ending
from rota.triggers import Offer
from rota_scheduler.catch_up import Due, missed_message, times_to_run

# How soon a loop whose last run is unfinished is looked at again.
LOOP_RECHECK = timedelta(seconds=1)


class Turn(NamedTuple):
    offers: list[Offer]
    next_due_at: datetime | None  # None ends the routine.
    missed: int = 0


# Most of a burst is the same few schedules, such as weekdays at nine.
@lru_cache(maxsize=1024)
def _times_to_run(stored: str, due_at: datetime, now: datetime) -> tuple[ScheduleStart, Due]:
    start = ScheduleStart.model_validate_json(stored)
    return start, times_to_run(start, due_at, now)


def schedule_turn(routine: Row, now: datetime) -> Turn:
    start, due = _times_to_run(routine.start, routine.next_due_at, now)
    offers = [offer(routine, time, in_turn=len(due.to_run) > 1) for time in due.to_run]
    if due.missed:
        missed = offer(routine, routine.next_due_at)
        missed.skipped = Ending(
            "skipped", "missed", missed_message(start, routine.next_due_at, due)
        )
        offers.insert(0, missed)
    return Turn(offers, due.next_due_at, due.missed)


def loop_turn(routine: Row, now: datetime, is_busy: bool) -> Turn:
    start = LoopStart.model_validate_json(routine.start)
    if routine.fired >= start.max_runs:
        return Turn([], None)
    if is_busy:
        return Turn([], now + LOOP_RECHECK)
    every = timedelta(seconds=start.every_seconds)
    # A little lateness must not add up from run to run, but after downtime the loop starts afresh.
    due_at = routine.next_due_at if now - routine.next_due_at < LOOP_RECHECK else now
    is_last = routine.fired + 1 == start.max_runs
    return Turn([offer(routine, due_at)], None if is_last else due_at + every)


def offer(routine: Row, due_at: datetime, in_turn: bool = False) -> Offer:
    return Offer(
        routine.id, routine.kind, due_at=due_at, fingerprint=due_at.isoformat(), in_turn=in_turn
    )
