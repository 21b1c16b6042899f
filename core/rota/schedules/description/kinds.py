"""A schedule read back in words. They come from the expanded fields, so they say what will run."""

from datetime import datetime

from rota.schedules import words
from rota.schedules.cron import read_cron
from rota.schedules.description.days import (
    DayWords,
    cron_days,
    joined,
    on_dates,
    on_weekdays,
    rule_days,
)
from rota.schedules.description.times_of_day import grid_in_words, numbers_in_words, times_in_words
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
from rota.schedules.pattern import Grid, second_of_day, seconds_of
from rota.schedules.rrule import completed
from rota.schedules.rrule_parts import Rule, read_rule
from rota.schedules.times import zone_of
from rota.schedules.words import clock, listed
from rota.schedules.zones import DAY, on_the_clock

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
            text = joined(cron_days(fields), grid_in_words(fields.times))
        case RRule():
            text = _rule(read_rule(schedule.rule), start or datetime(1970, 1, 1), schedule)
        case Weekly():
            days = on_weekdays([DAYS.index(day) for day in schedule.days])
            text = joined(days, times_in_words(seconds_of(schedule.times)))
        case Monthly():
            days = on_dates(words.month_days_in_words(schedule.days), ())
            text = joined(days, times_in_words(seconds_of(schedule.times)))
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


def _every(schedule: Every, start: datetime | None) -> str:
    text = words.every_seconds(schedule.minutes * 60)
    if schedule.between:
        text += " from {} to {}".format(*schedule.between)
    elif start and schedule.minutes * 60 % DAY == 0:
        text += f" at {clock(second_of_day(start))}"
    days = on_weekdays([DAYS.index(day) for day in schedule.days or DAYS])
    return f"{text} {days.trailing}".strip()


def _rule(given: Rule, start: datetime, schedule: RRule) -> str:
    rule = completed(given, start)
    period, times = _PERIODS[rule.frequency], grid_in_words(Grid(rule.hours, rule.minutes))
    if rule.frequency == "HOURLY" and rule.interval > 1:
        times = (
            f"{words.every(rule.interval, 'hour')} at {numbers_in_words(rule.minutes)} minutes past"
        )
        times = times.removesuffix(" at 0 minutes past")
        times += f", in hours {numbers_in_words(given.hours)}" if given.hours else ""
    positions = listed(map(words.nth_in_words, words.from_the_start(rule.positions or [1])))
    plain = [day for day, nth in rule.weekdays if not nth]
    picks_days = rule.frequency == "MONTHLY" and len(rule.hours) * len(rule.minutes) == 1
    if rule.positions and picks_days and len(plain) == len(rule.weekdays) and not rule.month_days:
        kind = words.weekdays_in_words(plain).replace(" and ", " or ")
        days, positions = on_dates(f"the {positions} {kind}", rule.months), ""
    else:
        days = rule_days(rule)
    if rule.interval > 1 and rule.frequency != "HOURLY":
        rest = days.trailing.removesuffix(" of every month")
        days = DayWords(*[f"{words.every(rule.interval, period)} {rest}".strip()] * 2)
    text = joined(days, times)
    if rule.positions and positions:
        text += f", but only the {positions} of these each {period}"
    if rule.count:
        text += ", once" if rule.count == 1 else f", {rule.count:,} times"
    if rule.until and rule.until.year < 9999:
        text += f", until {_bound(on_the_clock(rule.until, zone_of(schedule)), DAY - 60)}"
    return text


def _bound(time: datetime, edge_of_day: int) -> str:
    whole_day = second_of_day(time) // 60 == edge_of_day // 60
    return words.date_in_words(time) if whole_day else words.moment_in_words(time.replace(second=0))
