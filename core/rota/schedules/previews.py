"""A schedule, or a sentence, read back with its next times."""

from datetime import UTC, datetime
from itertools import islice, takewhile

from pydantic import BaseModel

from rota.schedules.checks import FIRST_YEAR, LAST_YEAR, check, read_schedule, settle
from rota.schedules.description import describe
from rota.schedules.errors import ScheduleError
from rota.schedules.kinds import Schedule
from rota.schedules.sentences import read_sentence
from rota.schedules.times import runs_per_week, times_after

# Two hundred times of a schedule that comes once in decades would take seconds to find.
_YEARS_SHOWN = 300


class Preview(BaseModel):
    schedule: Schedule | None = None
    description: str | None = None
    next: list[datetime] = []
    runs_per_week: float | None = None
    # Only for a sentence: its words apart from the time, and what was unclear or assumed.
    instruction: str | None = None
    note: str | None = None


def preview(
    *,
    schedule: object = None,
    text: str | None = None,
    zone: str,
    now: datetime,
    count: int = 3,
    min_interval_seconds: int,
) -> Preview:
    """Raises `ScheduleError` for whatever a routine would be refused for."""
    if (schedule is None) == (text is None):
        raise ScheduleError("Give either a schedule or a text.")
    if not FIRST_YEAR <= now.year <= LAST_YEAR:
        raise ScheduleError(f"A preview starts in a year from {FIRST_YEAR} to {LAST_YEAR}.")
    now = now if now.tzinfo else now.replace(tzinfo=UTC)
    instruction = note = None
    if text is not None:
        reading = read_sentence(text, zone, now)
        if reading.schedule is None:
            return Preview(instruction=reading.instruction, note=reading.note)
        schedule, instruction, note = reading.schedule, reading.instruction, reading.note
    settled = settle(read_schedule(schedule), zone, now)
    check(settled, now, min_interval_seconds)
    times = takewhile(lambda time: time.year <= now.year + _YEARS_SHOWN, times_after(settled, now))
    return Preview(
        schedule=settled,
        description=describe(settled, now),
        next=list(islice(times, count)),
        runs_per_week=runs_per_week(settled, now),
        instruction=instruction,
        note=note,
    )
