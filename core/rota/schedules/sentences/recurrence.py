"""A schedule that repeats on certain days: weekly or monthly if it can be, else an RRULE."""

from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from rota.schedules.kinds import DAYS, Monthly, RRule, Schedule, Weekly
from rota.schedules.rrule_parts import WEEKDAYS
from rota.schedules.sentences.said import TOO_MUCH, Said, Unclear
from rota.schedules.times import next_time
from rota.schedules.zones import on_the_clock

_FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}


def recurring(
    said: Said, times: list[time], bounds: dict[str, Any], zone: ZoneInfo, now: datetime
) -> Schedule:
    _check_times_per_period(said, times)
    by_month = said.month_days or said.positions
    interval, unit = said.period or (1, "month" if by_month else "week" if said.weekdays else "day")
    if unit in ("quarter", "year"):
        _months_of(said, unit)
    elif said.day or (by_month and unit != "month") or (said.weekdays and unit == "month"):
        raise Unclear(TOO_MUCH)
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
        raise Unclear(TOO_MUCH)
    frequency, parts = _FREQUENCIES.get(unit, "MONTHLY"), _rule_parts(said, times)
    if interval > 1:
        # "Every other Monday" begins with the coming Monday, whichever week that is in.
        undivided = RRule(rule=f"FREQ={frequency};{parts}", **bounds)
        if first := next_time(undivided, now):
            bounds["starts_at"] = on_the_clock(first, zone)
        parts = f"INTERVAL={interval};{parts}"
    count = f";COUNT={said.count}" if said.count else ""
    return RRule(rule=f"FREQ={frequency};{parts}{count}", **bounds)


def _check_times_per_period(said: Said, times: list[time]) -> None:
    days = len(said.weekdays) if said.period == (1, "week") else len(said.month_days)
    if said.times_per_period and said.times_per_period != len(times) * max(days, 1):
        raise Unclear("Say when each of those times is, such as “at 9am and 5pm”.")


def _months_of(said: Said, unit: str) -> None:
    """The first Monday of a quarter is in its first month, and the last day in its last."""
    if said.day and unit == "year":
        said.months, said.month_days = {said.day.month}, {said.day.day}
    ends = {n < 0 for n in [*said.month_days, *(position for position, _ in said.positions)]}
    if said.months or not (ends or said.weekdays):
        return
    if len(ends) != 1 or said.weekdays:
        raise Unclear(TOO_MUCH)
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
        raise Unclear(TOO_MUCH)
    parts: dict[str, list[int] | list[str]] = {
        "BYMONTH": sorted(said.months),
        "BYMONTHDAY": sorted(said.month_days),
        "BYDAY": weekdays,
        "BYHOUR": hours,
        "BYMINUTE": minutes,
        "BYSETPOS": chosen,
    }
    return ";".join(f"{name}={','.join(map(str, each))}" for name, each in parts.items() if each)
