"""A schedule read back in words. They come from the expanded fields, so they say what will run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from rota.schedules import words
from rota.schedules.cron import CronFields, read_cron
from rota.schedules.kinds import (
    DAY_NAMES,
    DAYS,
    Cron,
    Every,
    Monthly,
    Once,
    RRule,
    Schedule,
    Weekly,
)
from rota.schedules.pattern import Grid, Seconds, second_of_day, seconds_of
from rota.schedules.rrule import completed
from rota.schedules.rrule_parts import Rule, read_rule
from rota.schedules.times import zone_of
from rota.schedules.words import clock, listed
from rota.schedules.zones import DAY, on_the_clock

_MOST_LISTED = 6
_PERIODS = {
    "HOURLY": "hour",
    "DAILY": "day",
    "WEEKLY": "week",
    "MONTHLY": "month",
    "YEARLY": "year",
}


def describe(schedule: Schedule, now: datetime | None = None) -> str:
    """Such as "Every weekday at 08:30". The zone is left to the caller to show.

    With `now`, a start that is still to come is named too.
    """
    zone = zone_of(schedule)
    start = on_the_clock(schedule.starts_at, zone) if schedule.starts_at else None
    match schedule:
        case Cron():
            fields = read_cron(schedule.expression)
            text = _joined(_cron_days(fields), _grid(fields.times))
        case RRule():
            text = _rule(read_rule(schedule.rule), start or datetime(1970, 1, 1), schedule)
        case Weekly():
            days = _on_weekdays([DAYS.index(day) for day in schedule.days])
            text = _joined(days, _times(seconds_of(schedule.times)))
        case Monthly():
            days = _on_dates(words.month_days_in_words(schedule.days), ())
            text = _joined(days, _times(seconds_of(schedule.times)))
        case Every():
            text = _every(schedule, start)
        case Once():
            at = on_the_clock(schedule.at, zone)
            text = f"once, on {DAY_NAMES[at.weekday()]} {words.moment_in_words(at)}"
    if start and now and (start - on_the_clock(now, zone)).total_seconds() > 1:
        text += f", from {_bound(start, 0)}"
    if schedule.ends_at and schedule.ends_at.year < 9999:
        text += f", until {_bound(on_the_clock(schedule.ends_at, zone), DAY - 60)}"
    if holidays := schedule.holidays:
        place = "-".join(filter(None, (holidays.country, holidays.subdivision))).upper()
        if holidays.action == "skip":
            text += f", except on public holidays in {place}"
        else:
            text += f", or the next working day on public holidays in {place}"
    return text[0].upper() + text[1:]


@dataclass(frozen=True)
class _Days:
    leading: str  # "every Monday", before "at 09:00"
    trailing: str  # "on Mondays", after "every 5 minutes"


def _joined(days: _Days, times: str) -> str:
    if times.startswith("at "):
        return f"{days.leading} {times}"
    return f"{times} {days.trailing}".strip()


def _bound(time: datetime, edge_of_day: int) -> str:
    whole_day = second_of_day(time) // 60 == edge_of_day // 60
    return words.date_in_words(time) if whole_day else words.moment_in_words(time.replace(second=0))


def _on_weekdays(weekdays: Collection[int], months: Collection[int] = ()) -> _Days:
    during = f" in {words.months_in_words(months)}" if 0 < len(months) < 12 else ""
    trailing = words.on_weekdays(weekdays) if len(set(weekdays)) < 7 else ""
    return _Days(f"every {words.weekdays_in_words(weekdays)}{during}", (trailing + during).strip())


def _on_dates(dates: str, months: Collection[int], proviso: str = "") -> _Days:
    of = words.months_in_words(months) if 0 < len(months) < 12 else "every month"
    return _Days(*[f"on {dates} of {of}{proviso}"] * 2)


def _step(values: Sequence[int], cycle: int | None = None) -> int | None:
    """The one distance between neighbours, if there is one; with `cycle`, around the end too."""
    around = [*values, values[0] + cycle] if cycle else values
    steps = {later - earlier for earlier, later in pairwise(around)}
    return steps.pop() if len(steps) == 1 else None


def _times(seconds: Seconds) -> str:
    times = list(seconds)
    if len(times) > 4 and times[0] == 0 and (step := _step(times, DAY)):
        return words.every_seconds(step)
    if len(times) > _MOST_LISTED and (step := _step(times)):
        return f"{words.every_seconds(step)} from {clock(times[0])} to {clock(times[-1])}"
    return f"at {listed(map(clock, times))}"


def _grid(grid: Grid) -> str:
    hours, minutes, seconds = grid.hours, grid.minutes, grid.seconds
    if len(grid) <= _MOST_LISTED:
        return _times(grid)
    if len(seconds) > 1 or seconds[0]:
        step = _step(seconds, 60) if seconds[0] == 0 else None
        within = words.every_seconds(step) if step else f"at second {_numbers(seconds)}"
        if len(minutes) < 60 or not step:
            within += f" of minute {_numbers(minutes)}" if len(minutes) < 60 else " of every minute"
        within = within if step else f"every hour {within}"
    elif len(hours) == 24 and len(minutes) == 1 and minutes[0]:
        within = f"every hour at {words.counted(minutes[0], 'minute')} past"
    elif _step(list(grid)):
        return _times(grid)
    elif len(minutes) == 1:
        return f"at {listed(map(clock, grid))}"
    elif minutes[0] == 0 and (step := _step(minutes, 60)):
        within = words.every(step, "minute")
    else:
        within = f"every hour at {_numbers(minutes)} minutes past"
    if len(hours) == 24:
        return within
    if len(hours) > 3 and (gap := _step(hours)) and gap > 1:
        during = f"every {words.nth(gap)} hour from {hours[0]:02}:00 to {hours[-1]:02}:59"
        return f"{within} in {during}"
    spans = [hour for hour in hours if hour - 1 not in hours]
    ends = [hour for hour in hours if hour + 1 not in hours]
    return f"{within} " + listed(
        f"from {first:02}:00 to {last:02}:59" for first, last in zip(spans, ends, strict=True)
    )


def _numbers(numbers: Sequence[int]) -> str:
    return words.in_runs(numbers, {number: str(number) for number in numbers})


def _cron_days(cron: CronFields) -> _Days:
    any_date, any_weekday = cron.days >= set(range(1, 32)), len(cron.weekdays) == 7
    if (any_date or any_weekday) if cron.either_day else (any_date and any_weekday):
        return _on_weekdays(range(7), cron.months)
    if any_date and not cron.nth_weekdays:
        return _on_weekdays(cron.weekdays, cron.months)
    by_weekday = [words.nth_weekdays_in_words(cron.nth_weekdays)] if cron.nth_weekdays else []
    if any_date or cron.either_day:
        by_weekday += [f"every {words.weekdays_in_words(cron.weekdays)}"] if cron.weekdays else []
        dates = [] if any_date else [words.month_days_in_words(cron.days)]
        return _on_dates(listed(dates + by_weekday), cron.months)
    by_weekday += [f"a {DAY_NAMES[day]}" for day in sorted(cron.weekdays)]
    proviso = "" if any_weekday else f", if it is {listed(by_weekday, 'or')},"
    days = _on_dates(words.month_days_in_words(cron.days), cron.months, proviso)
    return _Days(days.leading, days.trailing.rstrip(","))


def _every(schedule: Every, start: datetime | None) -> str:
    text = words.every_seconds(schedule.minutes * 60)
    if schedule.between:
        text += " from {} to {}".format(*schedule.between)
    elif start and schedule.minutes * 60 % DAY == 0:
        text += f" at {clock(second_of_day(start))}"
    days = _on_weekdays([DAYS.index(day) for day in schedule.days or DAYS])
    return f"{text} {days.trailing}".strip()


def _rule(given: Rule, start: datetime, schedule: RRule) -> str:
    rule = completed(given, start)
    period, times = _PERIODS[rule.frequency], _grid(Grid(rule.hours, rule.minutes))
    if rule.frequency == "HOURLY" and rule.interval > 1:
        times = f"{words.every(rule.interval, 'hour')} at {_numbers(rule.minutes)} minutes past"
        times = times.removesuffix(" at 0 minutes past")
        times += f", in hours {_numbers(given.hours)}" if given.hours else ""
    positions = listed(map(words.nth_in_words, words.from_the_start(rule.positions or [1])))
    plain = [day for day, nth in rule.weekdays if not nth]
    picks_days = rule.frequency == "MONTHLY" and len(rule.hours) * len(rule.minutes) == 1
    if rule.positions and picks_days and len(plain) == len(rule.weekdays) and not rule.month_days:
        kind = words.weekdays_in_words(plain).replace(" and ", " or ")
        days, positions = _on_dates(f"the {positions} {kind}", rule.months), ""
    else:
        days = _rule_days(rule)
    if rule.interval > 1 and rule.frequency != "HOURLY":
        rest = days.trailing.removesuffix(" of every month")
        days = _Days(*[f"{words.every(rule.interval, period)} {rest}".strip()] * 2)
    text = _joined(days, times)
    if rule.positions and positions:
        text += f", but only the {positions} of these each {period}"
    if rule.count:
        text += ", once" if rule.count == 1 else f", {rule.count:,} times"
    if rule.until and rule.until.year < 9999:
        text += f", until {_bound(on_the_clock(rule.until, zone_of(schedule)), DAY - 60)}"
    return text


def _rule_days(rule: Rule) -> _Days:
    plain = [day for day, nth in rule.weekdays if not nth]
    numbered = [pair for pair in rule.weekdays if pair[1]]
    in_year = rule.frequency == "YEARLY" and not rule.months
    weekdays = [words.nth_weekdays_in_words(numbered)] if numbered else []
    if rule.month_days or rule.year_days:
        weekdays += [f"a {DAY_NAMES[day]}" for day in plain]
        proviso = f" if it is {listed(weekdays, 'or')}" if weekdays else ""
        if rule.year_days:
            numbers = listed(map(words.nth, words.from_the_start(rule.year_days)))
            text = f"on the {numbers} day of the year"
            if rule.month_days:
                text += f" if it is {words.month_days_in_words(rule.month_days)} of the month"
            text += f" in {words.months_in_words(rule.months)}" if rule.months else ""
            days = _Days(*[text + proviso] * 2)
        else:
            days = _on_dates(words.month_days_in_words(rule.month_days), rule.months, proviso)
    elif numbered:
        dates = listed(weekdays + [f"every {DAY_NAMES[day]}" for day in plain])
        days = _Days(*[f"on {dates} of the year"] * 2) if in_year else _on_dates(dates, rule.months)
    else:
        days = _on_weekdays(plain or range(7), rule.months)
    if not rule.weeks:
        return days
    weeks = f" in the {listed(map(words.nth, words.from_the_start(rule.weeks)))} week of the year"
    return _Days(days.leading + weeks, (days.trailing + weeks).strip())
