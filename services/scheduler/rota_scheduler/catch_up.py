"""Which of a schedule's times run now, and which were missed."""

from datetime import datetime, timedelta
from typing import NamedTuple

from rota import schedules
from rota.routines import ScheduleStart

# For each `catch_up`: how many of the latest times may run, and how late each may be.
_ALLOWED = {
    "latest": (1, timedelta(hours=1)),
    "all": (24, timedelta.max),
    "none": (1, timedelta(minutes=1)),
}


class Due(NamedTuple):
    to_run: list[datetime]
    missed: int
    last_missed: datetime
    next_due_at: datetime | None


def times_to_run(start: ScheduleStart, due_at: datetime, now: datetime) -> Due:
    """`due_at` is the earliest time that has no trigger yet."""
    most, lateness = _ALLOWED[start.catch_up]
    count, latest = 1, [due_at]
    following = schedules.next_time(start.schedule, due_at)
    if following and following <= now:
        more, later = schedules.times_between(start.schedule, due_at, now, keep=most + 1)
        count, latest = count + more, latest + later
        following = schedules.next_time(start.schedule, now)
    to_run = [time for time in latest[-most:] if now - time < lateness]
    missed = count - len(to_run)
    return Due(to_run, missed, latest[-len(to_run) - 1] if missed else due_at, following)


def missed_message(start: ScheduleStart, due_at: datetime, due: Due) -> str:
    zone = schedules.zone_named(start.schedule.timezone or "UTC")
    first, last = (
        f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S}" for time in (due_at, due.last_missed)
    )
    if due.missed == 1:
        what = f"1 due time, {first} ({zone.key}), was"
    else:
        what = f"{due.missed:,} due times, from {first} to {last} ({zone.key}), were"
    return f"{what} missed while the scheduler was down or behind. catch_up is {start.catch_up}."
