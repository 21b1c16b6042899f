"""The times of the kinds that need no parsing: weekly, monthly, every and once."""

from datetime import date, datetime

from rota.schedules.kinds import DAYS, Every, Monthly, Weekly
from rota.schedules.pattern import (
    Days,
    Pattern,
    Seconds,
    day_by_day,
    days_in_month,
    second_of_day,
    seconds_of,
)
from rota.schedules.zones import DAY, midnight


def weekly_pattern(schedule: Weekly) -> Pattern:
    times = seconds_of(schedule.times)
    return Pattern(day_by_day(lambda day: times if DAYS[day.weekday()] in schedule.days else ()))


def monthly_pattern(schedule: Monthly) -> Pattern:
    times, days = seconds_of(schedule.times), set(schedule.days)

    def times_on(day: date) -> Seconds:
        return times if day.day in days or day.day - days_in_month(day) - 1 in days else ()

    return Pattern(day_by_day(times_on))


def every_pattern(schedule: Every, start: datetime) -> Pattern:
    step, days = schedule.minutes * 60, schedule.days or DAYS
    anchor = midnight(start.date()) + second_of_day(start)

    def from_start(day: date) -> Seconds:
        return (
            range((anchor - midnight(day)) % step, DAY, step) if DAYS[day.weekday()] in days else ()
        )

    if not schedule.between:
        return Pattern(day_by_day(from_start), both_passes=True)

    opens, closes = (seconds_of([time])[0] for time in schedule.between)
    window = range(opens, closes + 1 if opens <= closes else closes + DAY + 1, step)
    evening = range(opens, min(window.stop, DAY), step)
    # A window that runs past midnight belongs to the day on which it opened.
    morning = tuple(second - DAY for second in window[len(evening) :])

    def in_window(day: date) -> Seconds:
        opened = evening if DAYS[day.weekday()] in days else ()
        return (*morning, *opened) if morning and DAYS[day.weekday() - 1] in days else opened

    return Pattern(day_by_day(in_window), both_passes=True)


def once_pattern(at: datetime) -> Pattern:
    def days_from(first: date) -> Days:
        if first <= at.date():
            yield at.date(), (second_of_day(at),)

    return Pattern(days_from)
