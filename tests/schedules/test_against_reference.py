"""Random schedules give the times that a slow and obvious walk through every minute gives."""

import random
from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import holidays
import pytest
from dateutil.rrule import rrulestr

from rota.schedules import read_schedule, times_after, times_between

MINUTE = timedelta(minutes=1)
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
# A zone, and a day on which its clocks changed.
CHANGES = [
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Europe/Dublin", "2027-10-31"),
    ("Australia/Lord_Howe", "2027-04-04"),  # By half an hour.
    ("Australia/Lord_Howe", "2027-10-03"),
    ("America/Sao_Paulo", "2017-10-15"),  # No midnight.
    ("America/Sao_Paulo", "2018-02-18"),  # 23:00 twice.
    ("America/Havana", "2026-11-01"),  # Midnight twice.
    ("America/Nuuk", "2027-03-28"),  # No 23:00.
    ("America/St_Johns", "2006-10-29"),  # From 00:01 back into the day before.
    ("Antarctica/Troll", "2027-10-31"),  # By two hours.
    ("Pacific/Chatham", "2027-09-26"),  # At 02:45.
    ("Pacific/Apia", "2011-12-30"),  # A whole day left out.
]


def walk(zone, after, until, matches, both_passes):
    """Watch the clock for each minute."""
    times = []
    instant = after.replace(second=0) - timedelta(hours=3)
    latest = instant.astimezone(zone).replace(tzinfo=None)
    while (instant := instant + MINUTE) <= until:
        shown = instant.astimezone(zone).replace(tzinfo=None)
        passed = [latest + n * MINUTE for n in range(1, (shown - latest) // MINUTE + 1)]
        due = any(map(matches, passed)) if passed else both_passes and matches(shown)
        latest = max(latest, shown)
        if due and instant > after:
            times.append(instant)
    return times


def cron_field(rng, low, high):
    first, last = sorted(rng.choices(range(low, high + 1), k=2))
    step = rng.randint(1, high // 2)
    some = {low, low + 1, low + 2, high, first}
    some = rng.sample(sorted(some), rng.randint(1, 3))
    return rng.choice(
        [
            ("*", range(low, high + 1)),
            (f"*/{step}", range(low, high + 1, step)),
            (f"{first}-{last}", range(first, last + 1)),
            (f"{first}-{last}/{step}", range(first, last + 1, step)),
            (f"{first}/{step}", range(first, high + 1, step)),
            *[(",".join(map(str, some)), some)] * 4,
        ]
    )


def random_cron(rng, start):
    (minute, minutes), (hour, hours) = cron_field(rng, 0, 59), cron_field(rng, 0, 23)
    day, days = rng.choice([("*", range(32)), cron_field(rng, 1, 31)])
    weekday, weekdays = rng.choice([("*", range(8)), cron_field(rng, 0, 7)])
    combine = all if "*" in (day[0], weekday[0]) else any

    def matches(time):
        on_day = combine([time.day in days, time.isoweekday() % 7 in {n % 7 for n in weekdays}])
        return time.minute in minutes and time.hour in hours and on_day

    schedule = {"kind": "cron", "expression": f"{minute} {hour} {day} * {weekday}"}
    return schedule, matches, bool(set(minute + hour) & set("*/-"))


def random_time(rng):
    return f"{rng.choice([0, 1, 2, 3, 12, 23]):02}:{rng.choice([0, 1, 15, 30, 45, 59]):02}"


def random_weekly(rng, start):
    days, times = rng.sample(DAYS, 5), [random_time(rng) for _ in range(4)]

    def matches(time):
        return DAYS[time.weekday()] in days and f"{time:%H:%M}" in times

    return {"kind": "weekly", "days": days, "times": times}, matches, False


def random_every(rng, start):
    minutes, days = rng.choice([7, 30, 45, 60, 90, 120, 500]), rng.sample(DAYS, 6)

    def matches(time):
        return (time - start) // MINUTE % minutes == 0 and DAYS[time.weekday()] in days

    return {"kind": "every", "minutes": minutes, "days": days}, matches, True


def random_window(rng, start):
    schedule, _, _ = random_every(rng, start)
    between = [random_time(rng), rng.choice(["02:20", "05:00", "23:50"])]
    opens, closes = (int(time[:2]) * 60 + int(time[3:]) for time in between)

    def matches(time):
        since = (time.hour * 60 + time.minute - opens) % 1440
        is_open = since <= (closes - opens) % 1440
        opened_on = DAYS[(time - since * MINUTE).weekday()]
        return is_open and since % schedule["minutes"] == 0 and opened_on in schedule["days"]

    return {**schedule, "between": between}, matches, True


def random_hourly_rule(rng, start):
    interval, hours = rng.randint(1, 5), rng.choice([None, [0, 1, 2, 23]])
    rule = f"FREQ=HOURLY;INTERVAL={interval};BYMINUTE=0,40" + (";BYHOUR=0,1,2,23" if hours else "")

    def matches(time):
        in_turn = (time - start.replace(minute=0)) // timedelta(hours=1) % interval == 0
        return in_turn and time.minute in (0, 40) and time.hour in (hours or range(24))

    return {"kind": "rrule", "rule": rule}, matches, not hours


@pytest.mark.parametrize(("name", "day"), CHANGES)
def test_every_kind_is_right_across_a_change_of_the_clocks(name, day):
    rng, zone = random.Random(name + day), ZoneInfo(name)
    middle = datetime.fromisoformat(day).replace(tzinfo=zone).astimezone(UTC)
    until = middle + timedelta(hours=30)
    kinds = [
        random_cron,
        random_cron,
        random_weekly,
        random_every,
        random_window,
        random_hourly_rule,
    ]
    for make in kinds * 4:
        start = datetime.fromisoformat(day) - rng.randint(5000, 50_000) * MINUTE
        fields, matches, both_passes = make(rng, start)
        schedule = read_schedule({**fields, "timezone": name, "starts_at": start})
        begin = middle - timedelta(hours=26)
        expected = walk(zone, begin, until, matches, both_passes)

        for after in [
            begin,
            *(middle + rng.randint(-2 * 3600, 4 * 3600) * MINUTE / 60 for _ in range(8)),
        ]:
            later = [time for time in expected if time > after]
            found = list(takewhile(until.__ge__, times_after(schedule, after)))
            assert found == later, (fields, after)
            assert times_between(schedule, after, until, keep=3) == (len(later), later[-3:])


def random_rule(rng):
    def some(values):
        return ",".join(map(str, rng.sample(values, rng.randint(1, 3))))

    frequency = rng.choice(["DAILY", "WEEKLY", "MONTHLY", "YEARLY"])
    plain, numbered = ["MO", "TU", "FR", "SU"], ["1MO", "-1FR", "2TU", "-2SU"]
    choices = {"BYDAY": some(plain), "BYHOUR": some([0, 9, 23]), "BYMINUTE": some([0, 5, 59])}
    if frequency != "WEEKLY" and rng.random() < 0.3:
        choices["BYMONTHDAY"] = some([1, 13, 28, -1, -3])
    elif frequency in ("MONTHLY", "YEARLY") and rng.random() < 0.5:
        choices["BYDAY"] = some(numbered)
    elif frequency == "YEARLY":
        choices["BYWEEKNO"] = some([2, 20, -3])
    parts = {name: value for name, value in choices.items() if rng.random() < 0.7}
    # Alone, dateutil takes BYWEEKNO for all seven days, and cuts the first week short for BYSETPOS.
    if "BYWEEKNO" in parts:
        parts["BYDAY"] = choices["BYDAY"]
    elif parts and frequency != "WEEKLY" and rng.random() < 0.3:
        parts["BYSETPOS"] = some([1, -1, 1, -1, 2]) + ",1"
    elif frequency != "MONTHLY" and rng.random() < 0.3:
        parts["BYMONTH"] = some([1, 2, 6, 12])
    parts |= {"INTERVAL": rng.choice([1, 1, 2, 3]), "WKST": rng.choice(["MO", "SU"])}
    parts |= rng.choice([{}, {"COUNT": rng.randint(1, 30)}])
    return f"FREQ={frequency};" + ";".join(f"{name}={value}" for name, value in parts.items())


def test_a_rule_gives_what_dateutil_gives_when_it_walks_from_the_start():
    rng = random.Random(5545)
    for _ in range(200):
        rule = random_rule(rng)
        start = datetime(2026, rng.randint(1, 12), rng.randint(1, 28), 9, 30, tzinfo=UTC)
        after = start + timedelta(days=rng.choice([-1, 20, 400]))
        schedule = read_schedule({"kind": "rrule", "rule": rule, "starts_at": start})

        expected = list(rrulestr(rule, dtstart=start).xafter(after, count=8))

        assert list(islice(times_after(schedule, after), 8)) == expected, (rule, start, after)


@pytest.mark.parametrize("country", ["DE", "JP", "IL", "CN"])
def test_a_moved_time_is_found_whenever_it_is_asked_for(country):
    rng, calendar = random.Random(country), holidays.country_holidays(country)
    days = rng.sample(DAYS, 3)
    expected = set()
    for day in (date(2025, 12, 1) + timedelta(n) for n in range(430)):
        if DAYS[day.weekday()] in days:
            on_holiday = day in calendar
            while on_holiday and not calendar.is_working_day(day):
                day += timedelta(1)
            expected.add(datetime(day.year, day.month, day.day, 9, tzinfo=UTC))
    moving = {"country": country, "action": "next_working_day"}
    schedule = read_schedule(
        {"kind": "weekly", "days": days, "times": ["09:00"], "holidays": moving}
    )

    for after in (datetime(2026, 1, 1, 12, tzinfo=UTC) + timedelta(n) for n in range(365)):
        later = sorted(time for time in expected if time > after)
        assert list(islice(times_after(schedule, after), 3)) == later[:3]
