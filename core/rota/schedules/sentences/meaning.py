"""From what was said to the plainest kind of schedule that says it."""

from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from rota.schedules.kinds import DAYS, Cron, Every, Monthly, Once, RRule, Schedule, Weekly
from rota.schedules.rrule_parts import WEEKDAYS
from rota.schedules.sentences.phrases import SECONDS
from rota.schedules.sentences.said import Said, Time, Unclear
from rota.schedules.times import next_time
from rota.schedules.zones import on_the_clock

# Days with no time of day get this one, and the reader is told.
USUAL_TIME = time(9)
_FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
_TOO_MUCH = "That is more than a sentence can set. Write it as a cron expression or an RRULE."


def schedule_of(said: Said, zone: ZoneInfo, now: datetime) -> tuple[Schedule, str | None]:
    """The schedule, and a note if any part of it was not spelt out."""
    if said.not_weekdays:
        said.weekdays = (said.weekdays or set(range(7))) - said.not_weekdays
        if not said.weekdays:
            raise Unclear("That leaves no day to run on.")
    if said.delay_seconds:
        if said.repeats or said.times or said.names_days:
            raise Unclear(_TOO_MUCH)
        at = (now + timedelta(seconds=said.delay_seconds)).astimezone(zone).replace(microsecond=0)
        # In the second pass of a repeated hour, only the offset says which instant is meant.
        at = at.astimezone(UTC) if at.fold else at.replace(tzinfo=None)
        return Once(at=at, timezone=zone.key), None
    bounds = _bounds(said, zone)
    if said.period and said.period[1] in ("second", "minute", "hour"):
        note = None
        if said.first_time:
            [first], note = _times(Said(said.now, times=[said.first_time]))
            bounds["starts_at"] = _once(Said(said.now, day=said.first_day), [first])
        return _through_the_day(said, said.period[0] * SECONDS[said.period[1]], bounds), note
    if said.first_time:
        said.state("times", [said.first_time])
    if said.window or said.minute_of_hour is not None:
        raise Unclear("Say how often within those hours, such as “every 30 minutes”.")
    times, note = _times(said)
    if not said.repeats:
        return Once(at=_once(said, times), timezone=zone.key), note
    _check_times_per_period(said, times)
    return _recurring(said, times, bounds, zone, now), note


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


def _times(said: Said) -> tuple[list[time], str | None]:
    if not said.times:
        if said.part_of_day not in (None, "morning") or not said.repeats:
            raise Unclear("Say at what time, such as “at 6pm”.")
        return [USUAL_TIME], f"No time of day was given, so it runs at {USUAL_TIME:%H:%M}."
    times: list[time] = []
    note = None
    for each, following in zip(said.times, [*said.times[1:], None], strict=True):
        hour = each.hour
        if each.certain:
            pass
        elif said.part_of_day:
            hour = _hour_in(said.part_of_day, hour)
        elif following and following.certain and following.hour >= hour + 12:
            hour += 12  # "2 and 4pm"
        elif times and time(hour, each.minute) <= times[-1] < time(12 + hour % 12, each.minute):
            hour = 12 + hour % 12  # "9 and 5"
        elif hour < 7 and not each.has_minutes and not times:
            raise Unclear(f"Say whether {hour} is am or pm.")
        elif hour < 7:
            note = f"{hour}:{each.minute:02} was read on the 24-hour clock. Add pm if it is not."
        times.append(time(hour, each.minute))
    return sorted(set(times)), note


def _hour_in(part_of_day: str, hour: int) -> int:
    if part_of_day == "morning" or (part_of_day == "night" and hour % 12 < 6):
        return hour % 12
    return hour % 12 + 12


def _window(opens: Time, closes: Time) -> list[str]:
    first, last = opens.hour, closes.hour
    if not opens.certain and closes.certain and last > first + 12:
        first += 12  # "1 to 5pm"
    elif not opens.certain and not closes.certain and first < 6 and not opens.has_minutes:
        raise Unclear(f"Say whether {first} is am or pm.")
    if not closes.certain and (last, closes.minute) <= (first, opens.minute) and last + 12 > first:
        last = (last + 12) % 24  # "9 to 5"
    return [f"{first:02}:{opens.minute:02}", f"{last:02}:{closes.minute:02}"]


def _through_the_day(said: Said, seconds: int, bounds: dict[str, Any]) -> Schedule:
    if said.times or said.part_of_day or said.times_per_period:
        raise Unclear("Give the hours as a span, such as “from 9am to 5pm”.")
    if said.positions or said.month_days or said.months or said.count or said.day:
        raise Unclear(_TOO_MUCH)
    days = sorted(said.weekdays)
    weekdays = ",".join(DAYS[day] for day in days) or "*"
    if seconds % 60:
        if 60 % seconds or said.window:
            raise Unclear(_TOO_MUCH)
        return Cron(expression=f"*/{seconds} * * * * {weekdays}", **bounds)
    between = _window(*said.window) if said.window else None
    if said.minute_of_hour is not None:
        if said.minute_of_hour > 59 or 86_400 % seconds:
            raise Unclear(_TOO_MUCH)
        if not between and seconds % 3600 == 0:
            hours = f"{said.minute_of_hour} */{seconds // 3600}".removesuffix("/1")
            return Cron(expression=f"{hours} * * {weekdays}", **bounds)
        opens, closes = between or ["00:00", "23:59"]
        hour = (int(opens[:2]) + (int(opens[3:]) > said.minute_of_hour)) % 24
        between = [f"{hour:02}:{said.minute_of_hour:02}", closes]
    names = [DAYS[day] for day in days] or None
    return Every(minutes=seconds // 60, between=between, days=names, **bounds)


def _once(said: Said, times: list[time]) -> datetime:
    if len(times) > 1 or said.positions or said.months or said.first_day or said.last_day:
        raise Unclear("Say whether it repeats, such as “every day” or “of every month”.")
    if said.day:
        # "Tonight at 1" and "tonight at midnight" fall on tomorrow's date.
        after_midnight = said.part_of_day == "night" and times[0].hour < 6
        return datetime.combine(said.day + timedelta(after_midnight), times[0])
    for ahead in range(366):
        at = datetime.combine(said.now.date() + timedelta(ahead), times[0])
        dates = (at.day, -1 if (at + timedelta(1)).day == 1 else 0)
        on_date = not said.month_days or not said.month_days.isdisjoint(dates)
        if at > said.now and on_date and at.weekday() in (said.weekdays or range(7)):
            return at
    raise Unclear("Give the date.")


def _check_times_per_period(said: Said, times: list[time]) -> None:
    days = len(said.weekdays) if said.period == (1, "week") else len(said.month_days)
    if said.times_per_period and said.times_per_period != len(times) * max(days, 1):
        raise Unclear("Say when each of those times is, such as “at 9am and 5pm”.")


def _recurring(
    said: Said, times: list[time], bounds: dict[str, Any], zone: ZoneInfo, now: datetime
) -> Schedule:
    by_month = said.month_days or said.positions
    interval, unit = said.period or (1, "month" if by_month else "week" if said.weekdays else "day")
    if unit in ("quarter", "year"):
        _months_of(said, unit)
    elif said.day or (by_month and unit != "month") or (said.weekdays and unit == "month"):
        raise Unclear(_TOO_MUCH)
    if not said.names_days and unit != "day":
        raise Unclear("Say on which day, such as “on Monday” or “on the 1st”.")
    if interval == 1 and not (said.months or said.positions or said.count):
        clocks = [f"{each:%H:%M}" for each in times]
        if said.month_days:
            days = sorted(said.month_days, key=lambda day: day % 32)
            return Monthly(days=days, times=clocks, **bounds)
        return Weekly(
            days=[DAYS[n] for n in sorted(said.weekdays or range(7))], times=clocks, **bounds
        )
    if unit == "quarter" and interval > 1:
        raise Unclear(_TOO_MUCH)
    frequency, parts = _FREQUENCIES.get(unit, "MONTHLY"), _rule_parts(said, times)
    if interval > 1:
        # "Every other Monday" begins with the coming Monday, whichever week that is in.
        undivided = RRule(rule=f"FREQ={frequency};{parts}", **bounds)
        if first := next_time(undivided, now):
            bounds["starts_at"] = on_the_clock(first, zone)
        parts = f"INTERVAL={interval};{parts}"
    count = f";COUNT={said.count}" if said.count else ""
    return RRule(rule=f"FREQ={frequency};{parts}{count}", **bounds)


def _months_of(said: Said, unit: str) -> None:
    """The first Monday of a quarter is in its first month, and the last day in its last."""
    if said.day and unit == "year":
        said.months, said.month_days = {said.day.month}, {said.day.day}
    ends = {n < 0 for n in [*said.month_days, *(position for position, _ in said.positions)]}
    if said.months or not (ends or said.weekdays):
        return
    if len(ends) != 1 or said.weekdays:
        raise Unclear(_TOO_MUCH)
    size = 3 if unit == "quarter" else 12
    said.months = set(range(size if ends.pop() else 1, 13, size))


def _rule_parts(said: Said, times: list[time]) -> str:
    hours, minutes = sorted({t.hour for t in times}), sorted({t.minute for t in times})
    if len(hours) * len(minutes) != len(times):
        raise Unclear("On those days, every time must be at the same minutes past the hour.")
    weekdays = [WEEKDAYS[day] for day in sorted(said.weekdays)]
    chosen: list[int] = []
    for position, days in said.positions:
        if len(days) == 1:
            weekdays.append(f"{position}{WEEKDAYS[days[0]]}")
        else:
            weekdays = [WEEKDAYS[day] for day in days]
            first = (position - 1) * len(times) + 1 if position > 0 else position * len(times)
            chosen += range(first, first + len(times))
    if (said.positions and said.month_days) or (chosen and len({d for _, d in said.positions}) > 1):
        raise Unclear(_TOO_MUCH)
    parts: dict[str, list[int] | list[str]] = {
        "BYMONTH": sorted(said.months),
        "BYMONTHDAY": sorted(said.month_days),
        "BYDAY": weekdays,
        "BYHOUR": hours,
        "BYMINUTE": minutes,
        "BYSETPOS": chosen,
    }
    return ";".join(f"{name}={','.join(map(str, each))}" for name, each in parts.items() if each)
