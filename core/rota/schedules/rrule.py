"""The times of a recurrence rule.

dateutil finds which days of a year a rule names. It is never asked for more than one year, since
it walks from the start on every call and, for a rule that never comes, on to the year 9999.
Intervals are then arithmetic, so the cost of the next time does not grow with a routine's age.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import groupby

from rota.schedules.pattern import (
    HORIZON_DAYS,
    LAST_DAY,
    Days,
    Grid,
    Pattern,
    Seconds,
    second_of_day,
)
from rota.schedules.rrule_parts import Rule


def completed(rule: Rule, start: datetime) -> Rule:
    """The rule with what it leaves unsaid taken from its start, as RFC 5545 has it."""
    hours = tuple(range(24)) if rule.frequency == "HOURLY" else (start.hour,)
    rule = replace(rule, hours=rule.hours or hours, minutes=rule.minutes or (start.minute,))
    if rule.weekdays or rule.month_days or rule.year_days:
        return rule
    if rule.frequency == "WEEKLY" or rule.weeks:
        return replace(rule, weekdays=((start.weekday(), 0),))
    if rule.frequency == "MONTHLY":
        return replace(rule, month_days=(start.day,))
    if rule.frequency == "YEARLY":
        return replace(rule, month_days=(start.day,), months=rule.months or (start.month,))
    return rule


@lru_cache(maxsize=4096)
def rule_pattern(rule: Rule, start: datetime) -> Pattern:
    both_passes = rule.frequency == "HOURLY" and not rule.hours
    return Pattern(_Recurrence(completed(rule, start), start).days_from, both_passes, rule.until)


@dataclass(frozen=True, slots=True)
class _Recurrence:
    rule: Rule
    start: datetime

    def days_from(self, first: date) -> Days:
        left = self.rule.count
        if left is None:
            yield from self._uncounted(max(first, self.start.date()))
            return
        for day, times in self._uncounted(self.start.date()):
            begin = bisect_left(times, second_of_day(self.start)) if day == self.start.date() else 0
            taken = range(begin, min(len(times), begin + left))
            if taken and day >= first:
                yield day, tuple(times[index] for index in taken)
            left -= len(taken)
            if not left:
                return

    def _uncounted(self, first: date) -> Days:
        last_found = first
        # BYSETPOS counts from the start of a week, which may lie in the year before.
        for period, days in groupby(self._named_days(first - timedelta(7)), self._period):
            named = list(days)
            if (named[0] - last_found).days > HORIZON_DAYS:
                return
            for day, times in self._in_period(period, named):
                if day >= first:
                    last_found = day
                    yield day, times

    def _named_days(self, first: date) -> Iterator[date]:
        rule = self.rule
        months = rule.months or (tuple(range(1, 13)) if rule.frequency == "MONTHLY" else ())
        naming = (months, rule.weeks, rule.year_days, rule.month_days, rule.weekdays)
        period = self._period(first)
        year = last_found = first.year
        while (year - last_found) * 366 <= HORIZON_DAYS and year < LAST_DAY.year:
            days = _days_of_year(year, rule.week_start, *naming)
            last_found = year if days else last_found
            yield from days[bisect_left(days, period, key=self._period) :]
            year += 1

    def _period(self, day: date) -> int:
        """Which year, month, week or day this is, as a number that rises by one."""
        match self.rule.frequency:
            case "YEARLY":
                return day.year
            case "MONTHLY":
                return day.year * 12 + day.month
            case "WEEKLY":
                return (day.toordinal() - 1 - self.rule.week_start) // 7
        return day.toordinal()

    def _in_period(self, period: int, days: list[date]) -> list[tuple[date, Seconds]]:
        rule = self.rule
        elapsed = period - self._period(self.start.date())
        if rule.frequency == "HOURLY":
            since = elapsed * 24 - self.start.hour
            hours = tuple(hour for hour in rule.hours if (since + hour) % rule.interval == 0)
            times = Grid(hours, _minutes_of_hour(rule.minutes, rule.positions))
            return [(days[0], times)] if times else []
        if elapsed % rule.interval:
            return []
        times = Grid(rule.hours, rule.minutes)
        if not rule.positions:
            return [(day, times) for day in days]
        chosen = _chosen(rule.positions, len(days) * len(times))
        return [
            (days[nth], tuple(times[index % len(times)] for index in indexes))
            for nth, indexes in groupby(chosen, lambda index: index // len(times))
        ]


@lru_cache(maxsize=256)
def _chosen(positions: tuple[int, ...], size: int) -> list[int]:
    """The indexes that BYSETPOS picks in a set of this size."""
    return sorted({n - 1 if n > 0 else size + n for n in positions if abs(n) <= size})


@lru_cache(maxsize=256)
def _minutes_of_hour(minutes: tuple[int, ...], positions: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(minutes[i] for i in _chosen(positions, len(minutes))) if positions else minutes


@lru_cache(maxsize=1024)
def _days_of_year(
    year: int,
    week_start: int,
    months: tuple[int, ...],
    weeks: tuple[int, ...],
    year_days: tuple[int, ...],
    month_days: tuple[int, ...],
    weekdays: tuple[tuple[int, int], ...],
) -> list[date]:
    from dateutil import rrule

    # Given MO and 1FR together, dateutil wants a day to be both. RFC 5545 wants either.
    plain = [rrule.weekday(day) for day, nth in weekdays or [(n, 0) for n in range(7)] if not nth]
    numbered = [rrule.weekday(day, nth) for day, nth in weekdays if nth]
    days: set[date] = set()
    for by_weekday in filter(None, (plain, numbered)):
        # An interval that steps past the calendar's end is the only thing that stops the search.
        one_year = rrule.rrule(
            rrule.YEARLY,
            dtstart=datetime(year, 1, 1),
            interval=10_000,
            wkst=week_start,
            bymonth=months or None,
            byweekno=weeks or None,
            byyearday=year_days or None,
            bymonthday=month_days or None,
            byweekday=by_weekday,
        )
        days.update(time.date() for time in one_year)
    return sorted(days)
