"""From what was said to the plainest kind of schedule that says it."""

from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from rota.schedules.kinds import DAYS, Cron, Every, Once, Schedule
from rota.schedules.sentences.amounts import SECONDS
from rota.schedules.sentences.clock import times_of, window_of
from rota.schedules.sentences.recurrence import recurring
from rota.schedules.sentences.said import TOO_MUCH, Said, Unclear


def schedule_of(said: Said, zone: ZoneInfo, now: datetime) -> tuple[Schedule, str | None]:
    """The schedule, and a note if any part of it was not spelt out."""
    if said.not_weekdays:
        said.weekdays = (said.weekdays or set(range(7))) - said.not_weekdays
        if not said.weekdays:
            raise Unclear("That leaves no day to run on.")
    if not said.repeats and (said.is_bounded or len(said.times) > 1 or said.positions):
        raise Unclear("Say whether it repeats, such as “every day” or “of every month”.")
    if said.delay_seconds:
        if said.repeats or said.times or said.names_days or said.window:
            raise Unclear(TOO_MUCH)
        at = (now + timedelta(seconds=said.delay_seconds)).astimezone(zone).replace(microsecond=0)
        # In the second pass of a repeated hour, only the offset says which instant is meant.
        at = at.astimezone(UTC) if at.fold else at.replace(tzinfo=None)
        return Once(at=at, timezone=zone.key), None
    bounds = _bounds(said, zone)
    if said.period and said.repeats_within_day:
        note = None
        if said.first_time:
            [first], note = times_of(Said(said.now, times=[said.first_time]))
            bounds["starts_at"] = _once(Said(said.now, day=said.first_day), first)
        return _through_the_day(said, said.period[0] * SECONDS[said.period[1]], bounds), note
    if said.first_time:
        said.state("times", [said.first_time])
    if said.window or said.minute_of_hour is not None:
        raise Unclear("Say how often within those hours, such as “every 30 minutes”.")
    times, note = times_of(said)
    if not said.repeats:
        return Once(at=_once(said, times[0]), timezone=zone.key), note
    return recurring(said, times, bounds, zone, now), note


def _bounds(said: Said, zone: ZoneInfo) -> dict[str, Any]:
    bounds: dict[str, Any] = {"timezone": zone.key}
    begins = datetime.combine(said.first_day, time()) if said.first_day else said.now
    if said.first_day:
        bounds["starts_at"] = begins
    if said.last_day:
        bounds["ends_at"] = datetime.combine(said.last_day, time(23, 59, 59))
    elif said.lasts_days:
        bounds["ends_at"] = begins + timedelta(days=said.lasts_days, seconds=-1)
    return bounds


def _through_the_day(said: Said, seconds: int, bounds: dict[str, Any]) -> Schedule:
    if said.times or said.part_of_day or said.times_per_period:
        raise Unclear("Give the hours as a span, such as “from 9am to 5pm”.")
    if said.positions or said.month_days or said.months or said.count or said.day:
        raise Unclear(TOO_MUCH)
    days = sorted(said.weekdays)
    weekdays = ",".join(DAYS[day] for day in days) or "*"
    if seconds % 60:
        if 60 % seconds or said.window:
            raise Unclear(TOO_MUCH)
        return Cron(expression=f"*/{seconds} * * * * {weekdays}", **bounds)
    between = window_of(*said.window) if said.window else None
    if said.minute_of_hour is not None:
        if said.minute_of_hour > 59 or 86_400 % seconds:
            raise Unclear(TOO_MUCH)
        if not between and seconds % 3600 == 0:
            hours = f"{said.minute_of_hour} */{seconds // 3600}".removesuffix("/1")
            return Cron(expression=f"{hours} * * {weekdays}", **bounds)
        opens, closes = between or ["00:00", "23:59"]
        hour = (int(opens[:2]) + (int(opens[3:]) > said.minute_of_hour)) % 24
        between = [f"{hour:02}:{said.minute_of_hour:02}", closes]
    names = [DAYS[day] for day in days] or None
    return Every(minutes=seconds // 60, between=between, days=names, **bounds)


def _once(said: Said, clock: time) -> datetime:
    if said.day:
        # "Tonight at 1" and "tonight at midnight" fall on tomorrow's date.
        after_midnight = said.part_of_day == "night" and clock.hour < 6
        return datetime.combine(said.day + timedelta(after_midnight), clock)
    for ahead in range(366):
        at = datetime.combine(said.now.date() + timedelta(ahead), clock)
        dates = (at.day, -1 if (at + timedelta(1)).day == 1 else 0)
        on_date = not said.month_days or not said.month_days.isdisjoint(dates)
        if at > said.now and on_date and at.weekday() in (said.weekdays or range(7)):
            return at
    raise Unclear("Give the date.")
