"""The text of an RFC 5545 recurrence rule, read and checked part by part."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from rota.schedules.errors import ScheduleError

MAX_COUNT = 1000
FREQUENCIES = ("HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY")
WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")

# Where the lowest value is negative, it counts from the end, and 0 means nothing.
_RANGES = {
    "INTERVAL": (1, 100_000),
    "COUNT": (1, MAX_COUNT),
    "BYMINUTE": (0, 59),
    "BYHOUR": (0, 23),
    "BYMONTH": (1, 12),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYSETPOS": (-366, 366),
}
_PARTS = {*_RANGES, "FREQ", "UNTIL", "BYDAY", "WKST"}
_NOT_WITH = {
    "BYMONTHDAY": ("WEEKLY",),
    "BYYEARDAY": ("DAILY", "WEEKLY", "MONTHLY"),
    "BYWEEKNO": ("HOURLY", "DAILY", "WEEKLY", "MONTHLY"),
}
_SET_ELSEWHERE = {
    "DTSTART": "Set the start in starts_at.",
    "TZID": "Set the zone in timezone.",
    "BYSECOND": "Seconds are always 0. To set them, use a cron expression of six fields.",
}


@dataclass(frozen=True, slots=True)
class Rule:
    frequency: str
    interval: int
    count: int | None
    until: datetime | None
    week_start: int
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    # Each is a weekday and which of them in the month or year; 0 is every one.
    weekdays: tuple[tuple[int, int], ...]
    month_days: tuple[int, ...]
    year_days: tuple[int, ...]
    weeks: tuple[int, ...]
    months: tuple[int, ...]
    positions: tuple[int, ...]


def _refuse(message: str) -> ScheduleError:
    return ScheduleError(message, "rule")


@lru_cache(maxsize=4096)
def read_rule(text: str) -> Rule:
    parts = _parts(text)
    frequency = parts.get("FREQ")
    if frequency not in FREQUENCIES:
        hint = " For shorter gaps use the kind “every”." if frequency == "MINUTELY" else ""
        raise _refuse(f"The rule needs a FREQ of {', '.join(FREQUENCIES)}.{hint}")
    for name, frequencies in _NOT_WITH.items():
        if name in parts and frequency in frequencies:
            raise _refuse(f"{name} cannot be used with FREQ={frequency}.")
    if "COUNT" in parts and "UNTIL" in parts:
        raise _refuse("A rule ends by COUNT or by UNTIL, not both.")
    if [name for name in parts if name.startswith("BY")] == ["BYSETPOS"]:
        raise _refuse("BYSETPOS needs another BY part to choose from.")
    if parts.get("WKST", "MO") not in WEEKDAYS:
        raise _refuse(f"WKST is one of {', '.join(WEEKDAYS)}.")
    return Rule(
        frequency=frequency,
        interval=_number("INTERVAL", parts.get("INTERVAL", "1")),
        count=_number("COUNT", parts["COUNT"]) if "COUNT" in parts else None,
        until=_until(parts["UNTIL"]) if "UNTIL" in parts else None,
        week_start=WEEKDAYS.index(parts.get("WKST", "MO")),
        minutes=_numbers("BYMINUTE", parts),
        hours=_numbers("BYHOUR", parts),
        weekdays=_weekdays(parts),
        month_days=_numbers("BYMONTHDAY", parts),
        year_days=_numbers("BYYEARDAY", parts),
        weeks=_numbers("BYWEEKNO", parts),
        months=_numbers("BYMONTH", parts),
        positions=_numbers("BYSETPOS", parts),
    )


def _parts(text: str) -> dict[str, str]:
    text = text.strip().upper()
    for name, pointer in _SET_ELSEWHERE.items():
        if name in text:
            raise _refuse(f"{name} is not taken in the rule. {pointer}")
    parts = {}
    for part in filter(str.strip, text.removeprefix("RRULE:").split(";")):
        name, _, value = (word.strip() for word in part.partition("="))
        if name not in _PARTS:
            raise _refuse(f"“{name}” is not a part of a recurrence rule.")
        if name in parts:
            raise _refuse(f"{name} appears twice in the rule.")
        parts[name] = value
    return parts


def _number(name: str, word: str) -> int:
    low, high = _RANGES[name]
    if re.fullmatch(r"[+-]?[0-9]{1,9}", word.strip()):
        number = int(word)
        if low <= number <= high and (number or low == 0):
            return number
    takes = f"1 to {high}, or -1 to {low} from the end" if low < 0 else f"{low} to {high:,}"
    raise _refuse(f"{name} takes {takes}, not “{word}”.")


def _numbers(name: str, parts: dict[str, str]) -> tuple[int, ...]:
    words = parts[name].split(",") if name in parts else []
    return tuple(sorted({_number(name, word) for word in words}))


def _weekdays(parts: dict[str, str]) -> tuple[tuple[int, int], ...]:
    in_year = parts["FREQ"] == "YEARLY" and "BYMONTH" not in parts
    most = 53 if in_year else 5
    weekdays = set()
    for word in parts["BYDAY"].split(",") if "BYDAY" in parts else []:
        match = re.fullmatch(rf"([+-]?[0-9]{{1,2}})?({'|'.join(WEEKDAYS)})", word.strip())
        if not match:
            raise _refuse(f"BYDAY takes days such as MO, 1FR or -1SU, not “{word}”.")
        if match[1] and (parts["FREQ"] not in ("MONTHLY", "YEARLY") or "BYWEEKNO" in parts):
            raise _refuse(f"“{word}” needs FREQ=MONTHLY, or YEARLY without BYWEEKNO.")
        if match[1] and not 1 <= abs(int(match[1])) <= most:
            raise _refuse(f"The number in “{word}” is 1 to {most}, or -1 to -{most} from the end.")
        weekdays.add((WEEKDAYS.index(match[2]), int(match[1] or 0)))
    return tuple(sorted(weekdays))


def _until(word: str) -> datetime:
    """A date alone includes that whole day; without Z it is on the schedule's own clock."""
    match = re.fullmatch(r"([0-9]{8})(T[0-9]{6}Z?)?", word)
    try:
        if match:
            return datetime.fromisoformat(match[1] + (match[2] or "T235959"))
    except ValueError:
        pass
    raise _refuse(f"UNTIL is a date such as 20271231 or 20271231T170000Z, not “{word}”.")
