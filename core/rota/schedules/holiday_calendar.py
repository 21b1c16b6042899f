"""Skipping the times that fall on a public holiday, or moving them to the next working day."""

import warnings
from datetime import date, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from rota.schedules.errors import ScheduleError
from rota.schedules.kinds import Holidays
from rota.schedules.pattern import HORIZON_DAYS, Days, Pattern, Seconds

if TYPE_CHECKING:
    from holidays import HolidayBase

ONE_DAY = timedelta(days=1)


@lru_cache(maxsize=1024)
def _year(country: str, subdivision: str | None, year: int) -> HolidayBase:
    import holidays
    from holidays.registry import COUNTRIES

    code = country.upper()
    if not any(code in names[1:] for names in COUNTRIES.values()):
        message = f"There is no holiday calendar for “{country}”. Use a code such as DE or US."
        raise ScheduleError(message, "holidays.country")
    known = holidays.country_holidays(code).subdivisions
    typed = (subdivision or "").upper().removeprefix(f"{code}-")
    found = next((each for each in known if each.upper() == typed), None)
    if typed and not found:
        choices = f"It has {', '.join(known)}." if known else "It has none."
        message = f"“{subdivision}” is not a subdivision of {code}. {choices}"
        raise ScheduleError(message, "holidays.subdivision")
    # Some calendars warn that their moveable feasts are known only for a span of years.
    with warnings.catch_warnings(action="ignore"):
        return holidays.country_holidays(code, found, years=year, expand=False)


def around_holidays(pattern: Pattern, holidays: Holidays, start: date) -> Pattern:
    def calendar(day: date) -> HolidayBase:
        return _year(holidays.country, holidays.subdivision, day.year)

    def skipping(first: date) -> Days:
        last_found = first
        for day, times in pattern.days_from(first):
            if (day - last_found).days > HORIZON_DAYS:
                return
            if day not in calendar(day):
                last_found = day
                yield day, times

    def moving(first: date) -> Days:
        # A time moved to `first` or later may come from any day since the last working one.
        since = first
        while since > start and not calendar(since - ONE_DAY).is_working_day(since - ONE_DAY):
            since -= ONE_DAY
        return ((day, times) for day, times in moved(since) if day >= first)

    def moved(first: date) -> Days:
        owed: Seconds = ()
        owed_on = first
        for day, times in pattern.days_from(first):
            if owed and owed_on < day:
                yield owed_on, owed
                owed = ()
            if day in calendar(day):
                owed, owed_on = _together(owed, times), day
                while not calendar(owed_on).is_working_day(owed_on):
                    owed_on += ONE_DAY
            elif owed and day == owed_on:
                yield day, _together(owed, times)
                owed = ()
            else:
                yield day, times
        if owed:
            yield owed_on, owed

    days_from = skipping if holidays.action == "skip" else moving
    return Pattern(days_from, pattern.both_passes, pattern.until)


def check_calendar(holidays: Holidays, year: int) -> None:
    _year(holidays.country, holidays.subdivision, year)


def _together(some: Seconds, others: Seconds) -> Seconds:
    return others if not some or some == others else tuple(sorted({*some, *others}))
