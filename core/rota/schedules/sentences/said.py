"""What a sentence says about time, gathered phrase by phrase."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

TOO_MUCH = "That is more than a sentence can set. Write it as a cron expression or an RRULE."
_WITHIN_DAY = ("second", "minute", "hour")


class Unclear(Exception):
    """The words speak of a time that cannot be read for certain. The message says what to add."""


class Time(NamedTuple):
    hour: int
    minute: int
    # False when it could be morning or afternoon: "5" and "5:30", but not "05:30" or "5pm".
    certain: bool
    has_minutes: bool = False


@dataclass
class Said:
    now: datetime  # On the clock.
    repeats: bool = False
    period: tuple[int, str] | None = None
    times_per_period: int | None = None
    times: list[Time] = field(default_factory=list)
    part_of_day: str | None = None
    minute_of_hour: int | None = None
    window: tuple[Time, Time] | None = None
    weekdays: set[int] = field(default_factory=set)
    not_weekdays: set[int] = field(default_factory=set)
    # "The last weekday" is position -1 among Monday to Friday.
    positions: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)
    month_days: set[int] = field(default_factory=set)
    months: set[int] = field(default_factory=set)
    day: date | None = None
    delay_seconds: int | None = None
    first_day: date | None = None
    first_time: Time | None = None
    last_day: date | None = None
    lasts_days: int | None = None
    count: int | None = None
    zone: str | None = None

    def state(self, name: str, value: object) -> None:
        """Set something that a sentence can only say once."""
        if getattr(self, name) not in (None, [], value):
            raise Unclear("That is more than one schedule. Make a routine for each.")
        setattr(self, name, value)

    def repeat(self, period: tuple[int, str]) -> None:
        if period[0] == 0:
            raise Unclear("An interval is at least 1.")
        # "Every hour, every day" is hourly.
        if period == (1, "day") and self.repeats_within_day:
            return
        if self.period == (1, "day") and period[1] in _WITHIN_DAY:
            self.period = None
        self.state("period", period)
        self.repeats = True

    @property
    def repeats_within_day(self) -> bool:
        return self.period is not None and self.period[1] in _WITHIN_DAY

    @property
    def is_bounded(self) -> bool:
        return any((self.months, self.first_day, self.last_day, self.lasts_days, self.count))

    @property
    def names_days(self) -> bool:
        return bool(self.weekdays or self.positions or self.month_days or self.day)

    @property
    def names_time(self) -> bool:
        return bool(self.times or self.delay_seconds or self.repeats_within_day)
