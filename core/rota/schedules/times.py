"""When a schedule is due. The preview and the scheduler both ask here."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rota.schedules.cron import read_cron
from rota.schedules.holiday_calendar import around_holidays
from rota.schedules.kinds import Cron, Every, Monthly, Once, RRule, Schedule, Weekly
from rota.schedules.pattern import LAST_DAY, Pattern, Seconds
from rota.schedules.plain_kinds import every_pattern, monthly_pattern, once_pattern, weekly_pattern
from rota.schedules.rrule import rule_pattern
from rota.schedules.rrule_parts import read_rule
from rota.schedules.zones import DAY, instant_of, midnight, offsets_on, on_the_clock, zone_named

_NEVER = midnight(LAST_DAY)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def times_after(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    """The times of a settled schedule that are later than `after`, in order, in UTC."""
    for stretch in _stretches(schedule, after):
        yield from map(stretch.time, stretch.indexes)


def next_time(schedule: Schedule, after: datetime) -> datetime | None:
    return next(times_after(schedule, after), None)


def times_between(
    schedule: Schedule, after: datetime, until: datetime, keep: int = 0
) -> tuple[int, list[datetime]]:
    """How many times lie after `after`, up to and with `until`, and the last `keep` of them."""
    count = 0
    latest: deque[tuple[_Stretch, int]] = deque(maxlen=keep)
    for stretch in _stretches(schedule, after, until):
        count += len(stretch.indexes)
        if keep:
            latest.extend((stretch, index) for index in stretch.indexes[-keep:])
    return count, [stretch.time(index) for stretch, index in latest]


def runs_per_week(schedule: Schedule, now: datetime) -> float:
    """The average over the 52 weeks from the next time, or over as many of them as it lasts."""
    first = next_time(schedule, now)
    if first is None or isinstance(schedule, Once):
        return 0.0
    # Measured on the clock, so that a change of the clocks cannot bring in a 53rd Monday.
    zone = zone_of(schedule)
    begins = on_the_clock(first, zone)
    until = _EPOCH + timedelta(seconds=instant_of(begins + timedelta(weeks=52), zone) - 1)
    count, [last] = times_between(schedule, now, until, keep=1)
    weeks = 52 if next_time(schedule, until) else (on_the_clock(last, zone) - begins).days // 7 + 1
    return round(count / max(weeks, 1), 2)


def zone_of(schedule: Schedule) -> ZoneInfo:
    return zone_named(schedule.timezone or "UTC")


def pattern_of(schedule: Schedule) -> Pattern:
    zone = zone_of(schedule)
    start = on_the_clock(schedule.starts_at or datetime(1970, 1, 1), zone)
    match schedule:
        case Cron():
            pattern = read_cron(schedule.expression).pattern()
        case RRule():
            pattern = rule_pattern(read_rule(schedule.rule), start)
        case Weekly():
            pattern = weekly_pattern(schedule)
        case Monthly():
            pattern = monthly_pattern(schedule)
        case Every():
            pattern = every_pattern(schedule, start)
        case Once():
            pattern = once_pattern(on_the_clock(schedule.at, zone))
    return (
        around_holidays(pattern, schedule.holidays, start.date()) if schedule.holidays else pattern
    )


class _Stretch(NamedTuple):
    """Some of one day's times, all at one offset from UTC: each is `base + seconds[index]`."""

    base: int
    seconds: Seconds
    indexes: range

    def instant(self, index: int) -> int:
        return self.base + self.seconds[index]

    def time(self, index: int) -> datetime:
        return _EPOCH + timedelta(seconds=self.instant(index))

    def within(self, low: int, high: int) -> _Stretch:
        """The part from the instant `low` up to, but without, `high`."""
        begin, end = self.indexes.start, self.indexes.stop
        if begin < end and self.base < low:
            begin = bisect_left(self.seconds, low - self.base, begin, end)
        if begin < end and high < self.base + DAY:
            end = bisect_left(self.seconds, high - self.base, begin, end)
        return _Stretch(self.base, self.seconds, range(begin, end))


def _stretches(
    schedule: Schedule, after: datetime, until: datetime | None = None
) -> Iterator[_Stretch]:
    zone, pattern = zone_of(schedule), pattern_of(schedule)
    low = math.floor(after.timestamp()) + 1
    if schedule.starts_at:
        low = max(low, instant_of(schedule.starts_at, zone))
    ends = [instant_of(end, zone) + 1 for end in (schedule.ends_at, pattern.until, until) if end]
    high = min([*ends, _NEVER])
    if isinstance(schedule, Once) and schedule.at.tzinfo and not schedule.holidays:
        # An offset says which pass of a repeated hour is meant.
        stretches = iter([_Stretch(instant_of(schedule.at, zone), (0,), range(1))])
    else:
        stretches = _resolved(pattern, zone, _first_day(low, zone))
    for whole in stretches:
        if whole.base >= high + DAY:
            return
        stretch = whole.within(low, high)
        if stretch.indexes:
            # Raising the floor is what collapses the times that a clock change brings together.
            low = stretch.instant(stretch.indexes[-1]) + 1
            yield stretch


def _first_day(instant: int, zone: ZoneInfo) -> date:
    day = datetime.fromtimestamp(instant, zone).date()
    offsets = offsets_on(day, zone)
    # Near a change, a time of the day before may have been pushed past midnight, or be repeated.
    return day if offsets.before == offsets.after else day - timedelta(days=1)


def _resolved(pattern: Pattern, zone: ZoneInfo, first: date) -> Iterator[_Stretch]:
    """The pattern's clock times as instants, by the rule for daylight saving."""
    # Where the clocks go back across midnight, a day's second pass comes after the first minutes
    # of the next day. So what follows a change is held until all that precedes it has been given.
    held: list[_Stretch] = []
    held_since = 0
    for day, seconds in pattern.days_from(first):
        offsets, everything = offsets_on(day, zone), range(len(seconds))
        if offsets.change != held_since:
            yield from held
            held, held_since = [], offsets.change
        early = _Stretch(midnight(day) - offsets.before, seconds, everything)
        if offsets.before == offsets.after:
            yield early
            continue
        change, jump = offsets.change, offsets.after - offsets.before
        yield early.within(-_NEVER, change)
        if early.within(change, change + jump).indexes:
            held.append(_Stretch(change, (0,), range(1)))
        late = _Stretch(midnight(day) - offsets.after, seconds, everything)
        held.append(late.within(change if pattern.both_passes else change + max(-jump, 0), _NEVER))
    yield from held
