"""Filling in a schedule's defaults, and refusing one that is not fit to run."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice, pairwise

from pydantic import TypeAdapter, ValidationError

from rota.schedules.errors import ScheduleError
from rota.schedules.holiday_calendar import check_calendar
from rota.schedules.kinds import Every, Once, RRule, Schedule
from rota.schedules.pattern import Seconds
from rota.schedules.times import next_time, pattern_of, zone_of
from rota.schedules.words import duration
from rota.schedules.zones import DAY, instant_of, midnight, on_the_clock, zone_named

# A count is walked from its start, so the span of years bounds that walk.
FIRST_YEAR, LAST_YEAR = 1900, 2200
# More than a year of a daily schedule, so that every pair of neighbouring days is seen.
_DAYS_COMPARED = 400
_ADAPTER: TypeAdapter[Schedule] = TypeAdapter(Schedule)


def read_schedule(value: object) -> Schedule:
    """A schedule from JSON-like data."""
    try:
        return _ADAPTER.validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"].startswith("union_tag"):
            message = "The kind is one of cron, rrule, weekly, monthly, every and once."
            raise ScheduleError(message, "kind") from None
        field = ".".join(map(str, fault["loc"][1:]))
        raise ScheduleError(f"{field or 'schedule'}: {fault['msg']}.", field) from None


def settle(
    schedule: Schedule, zone: str, now: datetime, previous: Schedule | None = None
) -> Schedule:
    """The schedule as a routine stores it: with its zone, and the start that it counts from.

    Sending a stored schedule again without its start, as `previous`, does not move that start.
    """
    timezone = zone_named(schedule.timezone or (previous and previous.timezone) or zone)
    schedule = schedule.model_copy(update={"timezone": timezone.key})
    counts_from_start = isinstance(schedule, RRule) or (
        isinstance(schedule, Every) and not schedule.between
    )
    if isinstance(schedule, Every) and previous and _is_put_off(schedule, previous, now):
        schedule = schedule.model_copy(update={"starts_at": None})
    if schedule.starts_at or not counts_from_start:
        return schedule
    if previous and previous.starts_at:
        kept = schedule.model_copy(update={"starts_at": previous.starts_at})
        if kept == previous:
            return kept
    # A rule starts just after this minute's time, or COUNT would be spent on a time gone by.
    start = on_the_clock(now, timezone).replace(second=1 if isinstance(schedule, RRule) else 0)
    return schedule.model_copy(update={"starts_at": start})


def _is_put_off(schedule: Schedule, previous: Schedule, now: datetime) -> bool:
    """Whether a start that has passed would lie ahead again, only because the zone changed."""
    start = schedule.starts_at
    if not start or start != previous.starts_at or schedule.timezone == previous.timezone:
        return False
    with suppress(ScheduleError):
        was = instant_of(start, zone_of(previous))
        return was <= now.timestamp() < instant_of(start, zone_of(schedule))
    return False


def check(schedule: Schedule, now: datetime, min_interval_seconds: int) -> None:
    """Raise `ScheduleError` unless a settled schedule is well formed, comes, and not too often."""
    _check_fields(schedule, now)
    first = next_time(schedule, now)
    if first is None:
        raise ScheduleError(_why_never(schedule, now), code="never_runs")
    gap = _shortest_gap(schedule, first) if min_interval_seconds > 1 else None
    if gap is not None and gap < min_interval_seconds:
        raise ScheduleError(
            f"Some of its times are only {duration(gap)} apart."
            f" This account's runs must be at least {duration(min_interval_seconds)} apart.",
            code="too_frequent",
        )


def _check_fields(schedule: Schedule, now: datetime) -> None:
    zone = zone_of(schedule)
    for field in ("starts_at", "at"):
        time = getattr(schedule, field, None)
        if time and not FIRST_YEAR <= time.year <= LAST_YEAR:
            raise ScheduleError(f"The year of {field} is {FIRST_YEAR} to {LAST_YEAR}.", field)
    if schedule.ends_at and not schedule.ends_at.year >= FIRST_YEAR:
        raise ScheduleError(f"The year of ends_at is {FIRST_YEAR} or later.", "ends_at")
    if schedule.holidays:
        check_calendar(schedule.holidays, now.year)
    if isinstance(schedule, Every) and schedule.between:
        if schedule.between[0] == schedule.between[1]:
            raise ScheduleError("The window opens and closes at the same time.", "between")
        if schedule.minutes * 60 > DAY:
            raise ScheduleError("A daily window needs an interval of at most a day.", "minutes")
    start, end = schedule.starts_at, schedule.ends_at
    if start and end and now.timestamp() < instant_of(end, zone) < instant_of(start, zone):
        raise ScheduleError("The schedule ends before it starts.", "ends_at")


def _why_never(schedule: Schedule, now: datetime) -> str:
    zone = zone_of(schedule)
    if isinstance(schedule, Once) and instant_of(schedule.at, zone) <= now.timestamp():
        return f"That time has already passed in {zone.key}."
    if schedule.ends_at and instant_of(schedule.ends_at, zone) <= now.timestamp():
        return "The schedule's end has already passed."
    if schedule.holidays and next_time(schedule.model_copy(update={"holidays": None}), now):
        return "Every time left in the schedule falls on a holiday."
    if schedule.ends_at or (isinstance(schedule, Once) and schedule.starts_at):
        return "None of the schedule's times comes between its start and its end."
    if isinstance(schedule, RRule) and any(
        end in schedule.rule.upper() for end in ("COUNT", "UNTIL")
    ):
        return "The rule has no time left before its COUNT or UNTIL ends it."
    return "The schedule never comes: no day in the next 50 years has a time that matches it."


def _shortest_gap(schedule: Schedule, first: datetime) -> int | None:
    """On the clock, that is, on ordinary days: a change of the clocks may bring two closer."""
    zone, pattern = zone_of(schedule), pattern_of(schedule)
    begins = on_the_clock(first, zone)
    if next_time(schedule, first) is None:
        return None
    last_day = begins.date() + timedelta(days=10 * 366)
    if schedule.ends_at:
        last_day = min(last_day, schedule.ends_at.date())
    gaps, previous = [], None
    for day, seconds in islice(pattern.days_from(begins.date()), _DAYS_COMPARED):
        if day > last_day:
            break
        if previous is not None:
            gaps.append(midnight(day) + seconds[0] - previous)
        if len(seconds) > 1:
            gaps.append(_shortest_in_day(seconds))
        previous = midnight(day) + seconds[len(seconds) - 1]
    return min(gaps, default=None)


@lru_cache(maxsize=64)
def _shortest_in_day(seconds: Seconds) -> int:
    return min(later - earlier for earlier, later in pairwise(seconds))
