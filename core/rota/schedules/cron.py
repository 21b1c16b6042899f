"""Cron expressions.

croniter expands each term. It is lenient where a typing slip would run at the wrong time (`R`,
`*/90`, seven fields) and reads `9-9` as every hour, so terms are checked and spelt out first.
"""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from rota.schedules.errors import ScheduleError
from rota.schedules.pattern import Grid, Pattern, Seconds, day_by_day, days_in_month

MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
LAST = -1
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_WEEKDAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_TERM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/([0-9]{1,4}))?", re.ASCII)
_NTH_WEEKDAY = re.compile(r"(\w+)#([1-5])|([0-7]|[a-z]{3})l", re.ASCII)


@dataclass(frozen=True)
class _Field:
    name: str
    position: int  # In croniter's order, which has seconds last.
    low: int
    high: int
    takes: str
    names: tuple[str, ...] = ()

    def refuse(self, term: str, why: str = "") -> ScheduleError:
        why = why or f"It takes {self.takes}, with * , - and /."
        return ScheduleError(f"“{term}” is not valid in the {self.name} field. {why}", "expression")

    def number(self, word: str, term: str) -> int:
        if word.isdigit() and self.low <= int(word) <= self.high:
            return int(word)
        for number, name in enumerate(self.names, self.low):
            if word in (name.lower(), name[:3].lower()):
                return number
        raise self.refuse(term)


_SECOND = _Field("second", 5, 0, 59, "0 to 59")
_MINUTE = _Field("minute", 0, 0, 59, "0 to 59")
_HOUR = _Field("hour", 1, 0, 23, "0 to 23")
_DAY = _Field("day of month", 2, 1, 31, "1 to 31 or L")
_MONTH = _Field("month", 3, 1, 12, "1 to 12 or JAN to DEC", MONTH_NAMES)
_WEEKDAY = _Field("day of week", 4, 0, 7, "0 to 7, SUN to SAT, 5L or 5#2", _WEEKDAY_NAMES)


@dataclass(frozen=True, slots=True)
class CronFields:
    """An expression, expanded. Weekdays count from Monday as 0, like `date.weekday`."""

    times: Grid
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    nth_weekdays: frozenset[tuple[int, int]]
    either_day: bool
    both_passes: bool

    def times_on(self, day: date) -> Seconds:
        if day.month not in self.months:
            return ()
        by_date = day.day in self.days or (LAST in self.days and day.day == days_in_month(day))
        weekday = day.weekday()
        by_weekday = (
            weekday in self.weekdays
            or (weekday, (day.day + 6) // 7) in self.nth_weekdays
            or ((weekday, LAST) in self.nth_weekdays and day.day + 7 > days_in_month(day))
        )
        matches = (by_date or by_weekday) if self.either_day else (by_date and by_weekday)
        return self.times if matches else ()

    def pattern(self) -> Pattern:
        return Pattern(day_by_day(self.times_on), self.both_passes)


@lru_cache(maxsize=4096)
def read_cron(expression: str) -> CronFields:
    second, minute, hour, day, month, weekday = _six_fields(expression)
    day, weekday = ("*" if field == "?" else field for field in (day, weekday))
    times = Grid(_expand(_HOUR, hour), _expand(_MINUTE, minute), _expand(_SECOND, second))
    days: set[int] = set()
    for term in day.split(","):
        days.update([LAST] if term == "l" else _expand(_DAY, term))
    weekdays: set[int] = set()
    nth_weekdays = set()
    for term in weekday.split(","):
        if nth := _NTH_WEEKDAY.fullmatch(term):
            number = _WEEKDAY.number(nth[1] or nth[3], term)
            nth_weekdays.add(((number - 1) % 7, int(nth[2] or LAST)))
        else:
            weekdays.update((number - 1) % 7 for number in _expand(_WEEKDAY, term))
    return CronFields(
        times,
        frozenset(days),
        frozenset(_expand(_MONTH, month)),
        frozenset(weekdays),
        frozenset(nth_weekdays),
        either_day=not day.startswith("*") and not weekday.startswith("*"),
        both_passes=any(mark in minute + hour for mark in "*/-"),
    )


def _six_fields(expression: str) -> list[str]:
    text = expression.strip().lower()
    if text.startswith("@") and text not in MACROS:
        raise ScheduleError(f"“{text}” is not one of {', '.join(MACROS)}.", "expression")
    fields = MACROS.get(text, text).split()
    if len(fields) not in (5, 6):
        raise ScheduleError(
            "A cron expression has five fields (minute, hour, day of month, month, day of week),"
            f" or six with seconds first. This one has {len(fields)}.",
            "expression",
        )
    return fields if len(fields) == 6 else ["0", *fields]


@lru_cache(maxsize=4096)
def _expand(field: _Field, text: str) -> tuple[int, ...]:
    from croniter import croniter

    fields = ["*"] * 6
    fields[field.position] = ",".join(_spell_out(field, term) for term in text.split(","))
    values = croniter.expand(" ".join(fields))[0][field.position]
    if values == ["*"]:
        return tuple(range(field.low, field.high + 1))
    return tuple(sorted(int(value) for value in values))


def _spell_out(field: _Field, term: str) -> str:
    """One term as `n` or `low-high/step`, the two forms that croniter reads as cron does."""
    if not term:
        raise field.refuse(",", "A comma needs a value on each side.")
    match = _TERM.fullmatch(term)
    if not match:
        raise field.refuse(term)
    first, last, step = match[1], match[2], int(match[3] or 1)
    low = field.number(first, term) if first else field.low
    high = field.number(last, term) if last else field.high if match[3] or not first else low
    if field is _WEEKDAY and low and last in ("sun", "sunday"):
        high = 7
    if high < low:
        two_ranges = f"{low}-{field.high},{field.low}-{high}"
        raise field.refuse(term, f"A range cannot run backwards: write {two_ranges}.")
    if step == 0:
        raise field.refuse(term, "A step is at least 1.")
    # `*/100,1-7` is a known way to make both day fields count, so days may take any step.
    if field not in (_DAY, _WEEKDAY) and step > field.high - field.low + 1:
        why = "A step cannot be longer than its field. Use a schedule of the kind “every”."
        raise field.refuse(term, why)
    return str(low) if low + step > high else f"{low}-{high}/{step}"
