"""Numbers, lists, days and times, written as a person would."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import groupby

from rota.schedules.cron import MONTH_NAMES
from rota.schedules.kinds import DAY_NAMES
from rota.schedules.pattern import second_of_day

ORDINALS = ("first", "second", "third", "fourth", "fifth")
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def listed(items: Iterable[object], last_word: str = "and") -> str:
    *most, last = map(str, items)
    return f"{', '.join(most)} {last_word} {last}" if most else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: int) -> str:
    """In the largest unit that divides it: 90 minutes, 2 hours."""
    unit, size = next((unit, size) for unit, size in _UNITS if seconds % size == 0)
    return counted(seconds // size, unit)


def every(count: int, unit: str) -> str:
    return f"every {unit}" if count == 1 else f"every {counted(count, unit)}"


def every_seconds(seconds: int) -> str:
    return f"every {duration(seconds).removeprefix('1 ')}"


def nth(number: int) -> str:
    """1st, 22nd; from the end, last and 2nd-to-last."""
    if number < 0:
        return "last" if number == -1 else f"{nth(-number)}-to-last"
    suffix = (
        "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    )
    return f"{number}{suffix}"


def nth_in_words(number: int) -> str:
    if 1 <= abs(number) <= len(ORDINALS) and number != -1:
        return ORDINALS[abs(number) - 1] + ("-to-last" if number < 0 else "")
    return nth(number)


def from_the_start(numbers: Iterable[int]) -> list[int]:
    """In the order they come: those counted from the end go last."""
    return sorted(set(numbers), key=lambda number: (number < 0, number))


def clock(second: int) -> str:
    text = f"{second // 3600:02}:{second // 60 % 60:02}"
    return f"{text}:{second % 60:02}" if second % 60 else text


def date_in_words(time: datetime) -> str:
    return f"{time.day} {MONTH_NAMES[time.month - 1]} {time.year}"


def moment_in_words(time: datetime) -> str:
    return f"{date_in_words(time)} at {clock(second_of_day(time))}"


def in_runs(numbers: Iterable[int], names: Sequence[str] | dict[int, str], least: int = 4) -> str:
    """A list in which `least` or more neighbours are written as one span."""
    items = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [names[number] for _, number in pairs]
        items += [f"{run[0]} to {run[-1]}"] if len(run) >= least else run
    return listed(items)


def weekdays_in_words(weekdays: Collection[int]) -> str:
    """What follows "every": day, weekday, Monday and Thursday."""
    days = sorted(set(weekdays))
    if len(days) == 7:
        return "day"
    return "weekday" if days == [0, 1, 2, 3, 4] else in_runs(days, DAY_NAMES)


def on_weekdays(weekdays: Collection[int]) -> str:
    days = sorted(set(weekdays))
    if days in ([0, 1, 2, 3, 4], [5, 6]):
        return "on weekdays" if days[0] == 0 else "at weekends"
    return "on " + in_runs(days, [f"{name}s" for name in DAY_NAMES])


def months_in_words(months: Collection[int]) -> str:
    return in_runs(sorted(months), ("", *MONTH_NAMES))


def month_days_in_words(days: Collection[int]) -> str:
    ordered = from_the_start(days)
    words = in_runs(ordered, {day: nth(day) for day in ordered})
    return f"the {words} day" if ordered[-1] < 0 else f"the {words}"


def nth_weekdays_in_words(weekdays: Collection[tuple[int, int]]) -> str:
    """The first and third Monday and the last Friday."""
    return listed(
        f"the {listed(map(nth_in_words, from_the_start(n for _, n in pairs)))} {DAY_NAMES[day]}"
        for day, pairs in groupby(sorted(weekdays), lambda pair: pair[0])
    )
