"""What every kind of schedule is reduced to: clock times, day by day, with no zone.

Working in days keeps every question bounded. The next time is a search in one day's list, and a
year of downtime is counted in 365 steps however often the schedule fires.
"""

from calendar import monthrange
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol

# 29 February on a given weekday, the rarest day anyone means, can be 40 years away.
HORIZON_DAYS = 50 * 366
LAST_DAY = date(9990, 1, 1)


class Seconds(Protocol):
    """Times of day, as rising seconds after midnight."""

    def __hash__(self) -> int: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> int: ...
    def __iter__(self) -> Iterator[int]: ...


Days = Iterator[tuple[date, Seconds]]


@dataclass(frozen=True, slots=True)
class Pattern:
    # The days from this one on that have times. Ends when none comes within the horizon.
    days_from: Callable[[date], Days]
    # Whether a time that the clocks repeat runs in both passes.
    both_passes: bool = False
    # An end that is part of the pattern itself.
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Grid:
    """Each second of each minute of each hour, without holding all 86,400 of them."""

    hours: Sequence[int]
    minutes: Sequence[int]
    seconds: Sequence[int] = (0,)

    def __len__(self) -> int:
        return len(self.hours) * len(self.minutes) * len(self.seconds)

    def __getitem__(self, index: int, /) -> int:
        rest, second = divmod(index, len(self.seconds))
        hour, minute = divmod(rest, len(self.minutes))
        return self.hours[hour] * 3600 + self.minutes[minute] * 60 + self.seconds[second]

    def __iter__(self) -> Iterator[int]:
        return (
            h * 3600 + m * 60 + s for h in self.hours for m in self.minutes for s in self.seconds
        )


def day_by_day(times_on: Callable[[date], Seconds]) -> Callable[[date], Days]:
    """Ask each day in turn for its times."""

    def days_from(first: date) -> Days:
        ordinal = last_found = first.toordinal()
        while ordinal - last_found < HORIZON_DAYS and (day := date.fromordinal(ordinal)) < LAST_DAY:
            if times := times_on(day):
                last_found = ordinal
                yield day, times
            ordinal += 1

    return days_from


def seconds_of(times: Iterable[str]) -> tuple[int, ...]:
    """Times written as HH:MM, in order and each once."""
    return tuple(sorted({int(time[:2]) * 3600 + int(time[3:]) * 60 for time in times}))


def second_of_day(time: datetime) -> int:
    return time.hour * 3600 + time.minute * 60 + time.second


def days_in_month(day: date) -> int:
    return monthrange(day.year, day.month)[1]
