"""A schedule's days in words."""

from collections.abc import Collection
from dataclasses import dataclass

from rota.schedules import words
from rota.schedules.cron import CronFields
from rota.schedules.kinds import DAY_NAMES
from rota.schedules.rrule_parts import Rule
from rota.schedules.words import listed


@dataclass(frozen=True)
class DayWords:
    leading: str  # "every Monday", before "at 09:00"
    trailing: str  # "on Mondays", after "every 5 minutes"


def joined(days: DayWords, times: str) -> str:
    if times.startswith("at "):
        return f"{days.leading} {times}"
    return f"{times} {days.trailing}".strip()


def on_weekdays(weekdays: Collection[int], months: Collection[int] = ()) -> DayWords:
    during = f" in {words.months_in_words(months)}" if 0 < len(months) < 12 else ""
    trailing = words.on_weekdays(weekdays) if len(set(weekdays)) < 7 else ""
    return DayWords(
        f"every {words.weekdays_in_words(weekdays)}{during}", (trailing + during).strip()
    )


def on_dates(dates: str, months: Collection[int], proviso: str = "") -> DayWords:
    of = words.months_in_words(months) if 0 < len(months) < 12 else "every month"
    return DayWords(*[f"on {dates} of {of}{proviso}"] * 2)


def cron_days(cron: CronFields) -> DayWords:
    any_date, any_weekday = cron.days >= set(range(1, 32)), len(cron.weekdays) == 7
    if (any_date or any_weekday) if cron.either_day else (any_date and any_weekday):
        return on_weekdays(range(7), cron.months)
    if any_date and not cron.nth_weekdays:
        return on_weekdays(cron.weekdays, cron.months)
    by_weekday = [words.nth_weekdays_in_words(cron.nth_weekdays)] if cron.nth_weekdays else []
    if any_date or cron.either_day:
        by_weekday += [f"every {words.weekdays_in_words(cron.weekdays)}"] if cron.weekdays else []
        dates = [] if any_date else [words.month_days_in_words(cron.days)]
        return on_dates(listed(dates + by_weekday), cron.months)
    by_weekday += [f"a {DAY_NAMES[day]}" for day in sorted(cron.weekdays)]
    proviso = "" if any_weekday else f", if it is {listed(by_weekday, 'or')},"
    days = on_dates(words.month_days_in_words(cron.days), cron.months, proviso)
    return DayWords(days.leading, days.trailing.rstrip(","))


def rule_days(rule: Rule) -> DayWords:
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
            days = DayWords(*[text + proviso] * 2)
        else:
            days = on_dates(words.month_days_in_words(rule.month_days), rule.months, proviso)
    elif numbered:
        dates = listed(weekdays + [f"every {DAY_NAMES[day]}" for day in plain])
        days = (
            DayWords(*[f"on {dates} of the year"] * 2) if in_year else on_dates(dates, rule.months)
        )
    else:
        days = on_weekdays(plain or range(7), rule.months)
    if not rule.weeks:
        return days
    weeks = f" in the {listed(map(words.nth, words.from_the_start(rule.weeks)))} week of the year"
    return DayWords(days.leading + weeks, (days.trailing + weeks).strip())
