"""The preview gives a schedule's times and words, or says what is wrong with it."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from rota.schedules import ScheduleError, next_time, preview, read_schedule, settle, times_between

# A Tuesday, 10:00 in Berlin.
NOW = datetime(2027, 6, 1, 8, tzinfo=UTC)


def cron(expression, **fields):
    return {"kind": "cron", "expression": expression, **fields}


def rrule(rule, **fields):
    return {"kind": "rrule", "rule": rule, **fields}


def weekly(days, times, **fields):
    return {"kind": "weekly", "days": days.split(), "times": times.split(), **fields}


def look(schedule, count=3, least=1, zone="UTC", now=NOW):
    return preview(schedule=schedule, zone=zone, now=now, count=count, min_interval_seconds=least)


TIMES = [
    (cron("@weekly"), "06-06T00:00 06-13T00:00"),
    (cron(" 0\t9-9  ? JUN Fri-Sun "), "06-04T09:00 06-05T09:00 06-06T09:00 06-11T09:00"),
    (cron("30 0 9 L * ?"), "06-30T09:00:30 07-31T09:00:30"),
    (cron("0 9 * * 5L,mon#1,wed"), "06-02T09:00 06-07T09:00 06-09T09:00"),
    (cron("0 9 3 * 5"), "06-03T09:00 06-04T09:00"),
    (cron("0 9 */2 * 5"), "06-11T09:00 06-25T09:00"),
    (rrule("rrule:freq=monthly;byday=MO,1FR;"), "06-04T08:00 06-07T08:00"),
    (rrule("FREQ=HOURLY;BYMINUTE=0,20,40;BYSETPOS=-1"), "06-01T08:40 06-01T09:40"),
    ({"kind": "monthly", "days": [31], "times": ["9:00"]}, "07-31T09:00 08-31T09:00 10-31T09:00"),
    ({"kind": "every", "minutes": 50}, "06-01T08:50 06-01T09:40"),
    (weekly("Thursday MON", "18:30 07:00"), "06-03T07:00 06-03T18:30 06-07T07:00"),
    (weekly("thu", "09:00", starts_at="2027-06-10T09:00"), "06-10T09:00"),
    (cron("0 9 * 12 5", holidays={"country": "us"}), "12-03T09:00 12-10T09:00 12-17T09:00"),
]


@pytest.mark.parametrize(("schedule", "times"), TIMES)
def test_the_next_times(schedule, times):
    expected = [datetime.fromisoformat(f"2027-{time}Z") for time in times.split()]

    assert look(schedule, len(expected)).next == expected


@pytest.mark.parametrize(
    ("schedule", "count"),
    [
        (rrule("FREQ=DAILY;COUNT=3"), 3),
        (rrule("FREQ=DAILY;BYHOUR=9;UNTIL=20270603"), 3),
        (cron("0 9 * * *", ends_at="2027-06-03"), 3),
        (cron("0 9 * * *", ends_at="2027-06-03T09:00"), 3),
        (cron("0 9 * * *", ends_at="2027-06-03T08:59"), 2),
        (cron("0 9 * * *", ends_at="9999-12-31", timezone="America/Adak"), 200),
        (cron("0 0 29 2 *"), 72),
        ({"kind": "once", "at": "2027-06-04T16:00"}, 1),
    ],
)
def test_a_schedule_ends_where_it_says(schedule, count):
    assert len(look(schedule, 200).next) == count


def test_an_offset_says_which_pass_of_a_repeated_hour_is_meant():
    first, second = ({"kind": "once", "at": f"2027-10-31T02:30{end}"} for end in ("", "+01:00"))

    [early], [late] = (look(once, zone="Europe/Berlin").next for once in (first, second))

    assert late - early == timedelta(hours=1)


WORDS = [
    (cron("30 8 * * 1-5"), "Every weekday at 08:30", 5),
    (cron("*/15 9-17 * * 6,7"), "Every 15 minutes from 09:00 to 17:45 at weekends", 72),
    (cron("5 * * * *"), "Every hour at 5 minutes past", 168),
    (cron("0 9 * * 5L"), "On the last Friday of every month at 09:00", 0.23),
    (cron("0 9 ? * FRIL"), "On the last Friday of every month at 09:00", 0.23),
    (cron("0 9 1,15 * *"), "On the 1st and 15th of every month at 09:00", 0.46),
    (cron("* * * * * *"), "Every second", 604_800),
    (weekly("mon thu", "07:00 18:30"), "Every Monday and Thursday at 07:00 and 18:30", 4),
    (
        rrule("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=17"),
        "On the last weekday of every month at 17:00",
        0.23,
    ),
    (rrule("FREQ=WEEKLY;INTERVAL=2;BYDAY=FR"), "Every 2 weeks on Fridays at 08:00", 0.5),
    (
        {"kind": "every", "minutes": 120, "between": ["09:00", "17:00"], "days": ["mon"]},
        "Every 2 hours from 09:00 to 17:00 on Mondays",
        5,
    ),
    ({"kind": "once", "at": "2027-06-04T16:00"}, "Once, on Friday 4 June 2027 at 16:00", 0),
    (
        weekly("tue", "09:00", ends_at="2027-06-30", holidays={"country": "DE"}),
        "Every Tuesday at 09:00, until 30 June 2027, except on public holidays in DE",
        1,
    ),
]


@pytest.mark.parametrize(("schedule", "description", "per_week"), WORDS)
def test_a_schedule_is_read_back_in_words(schedule, description, per_week):
    answer = look(schedule)

    assert (answer.description, answer.runs_per_week) == (description, per_week)


INVALID = [
    (cron("* * * *"), "expression", "has 4"),
    (cron("0 0 9 * * * 2027"), "expression", "has 7"),
    (cron("R 9 * * *"), "expression", "minute field"),
    (cron("*/90 * * * *"), "expression", "“every”"),
    (cron("0 22-2 * * *"), "expression", "22-23,0-2"),
    (cron("0 9 15W * *"), "expression", "day of month field"),
    (cron("\u00b9 9 * * *"), "expression", "minute field"),
    (cron("@reboot"), "expression", "@daily"),
    (cron("0 9 * * *", timezone="Berlin"), "timezone", "Europe/Berlin?"),
    (cron("0 9 * * *", timezone="../../etc/passwd"), "timezone", "not a time zone"),
    (cron("0 9 * * *", holidays={"country": "XX"}), "holidays.country", "XX"),
    (
        cron("0 9 * * *", holidays={"country": "DE", "subdivision": "Q"}),
        "holidays.subdivision",
        "BY",
    ),
    (
        cron("0 9 * * *", starts_at="2028-01-01", ends_at="2027-12-01"),
        "ends_at",
        "before it starts",
    ),
    (cron("0 9 * * *", starts_at="0001-01-01T00:00+14:00"), "starts_at", "1900"),
    (rrule("DTSTART:20270101T090000\nRRULE:FREQ=DAILY"), "rule", "starts_at"),
    (rrule("FREQ=DAILY;TZID=Europe/Paris"), "rule", "timezone"),
    (rrule("FREQ=DAILY;BYSECOND=5"), "rule", "cron"),
    (rrule("FREQ=MINUTELY"), "rule", "“every”"),
    (rrule("FREQ=DAILY;COUNT=1001"), "rule", "1,000"),
    (rrule("FREQ=DAILY;INTERVAL=0"), "rule", "INTERVAL"),
    (rrule("FREQ=WEEKLY;BYDAY=1MO"), "rule", "MONTHLY"),
    (rrule("FREQ=DAILY;UNTIL=20270231"), "rule", "UNTIL"),
    (weekly("mon", "24:00"), "times.0", "23:59"),
    ({"kind": "once", "at": 2027}, "at", "2027-06-04T16:00"),
    ({"kind": "daily"}, "kind", "weekly"),
    ({**cron("@daily"), "zone": "UTC"}, "zone", "not permitted"),
]


@pytest.mark.parametrize(("schedule", "field", "hint"), INVALID)
def test_a_malformed_schedule_is_refused_with_its_field_and_cause(schedule, field, hint):
    with pytest.raises(ScheduleError) as refusal:
        look(schedule)

    assert (refusal.value.code, refusal.value.field) == ("invalid_schedule", field)
    assert hint in refusal.value.message


@pytest.mark.parametrize(
    "schedule",
    [
        cron("* * * 30 2 *"),
        cron("0 9 25 12 *", holidays={"country": "DE"}),
        cron("0 9 * * *", ends_at="2027-01-01"),
        rrule("FREQ=HOURLY;BYMONTH=2;BYMONTHDAY=30"),
        rrule("FREQ=HOURLY;BYSETPOS=2;BYMINUTE=0"),
        rrule("FREQ=HOURLY;INTERVAL=2;BYHOUR=9"),
        rrule("FREQ=DAILY;INTERVAL=7;BYDAY=MO"),
        rrule("FREQ=DAILY;COUNT=3", starts_at="2020-01-01T09:00"),
        {"kind": "every", "minutes": 7 * 24 * 60, "days": ["mon"]},
        {"kind": "once", "at": "2027-06-01T08:00"},
    ],
)
def test_a_schedule_that_never_comes_is_refused(schedule):
    with pytest.raises(ScheduleError) as refusal:
        look(schedule)

    assert refusal.value.code == "never_runs"


@pytest.mark.parametrize(
    ("schedule", "gap"),
    [
        (cron("*/7 * * * *"), "4 minutes"),
        (cron("0,30 0 9 1 1 *"), "30 seconds"),
        (cron("0,58 0,23 1,31 * *"), "2 minutes"),
        (weekly("sun mon", "00:01 23:59"), "2 minutes"),
        (rrule("FREQ=YEARLY;BYMINUTE=0,1"), "1 minute"),
    ],
)
def test_times_too_close_together_are_refused(schedule, gap):
    with pytest.raises(ScheduleError, match=f"only {gap} apart") as refusal:
        look(schedule, least=300)

    assert refusal.value.code == "too_frequent"


def test_a_change_of_the_clocks_does_not_make_a_schedule_too_frequent():
    eve = datetime(2027, 3, 27, tzinfo=UTC)

    assert look(weekly("sun", "02:30 03:02"), least=300, zone="Europe/Berlin", now=eve).next


def test_sending_a_stored_schedule_again_keeps_its_zone_and_start():
    given = read_schedule({"kind": "every", "minutes": 50})
    stored = settle(given, "europe/berlin", NOW)
    later = NOW + timedelta(minutes=7)

    assert (stored.timezone, stored.starts_at) == ("Europe/Berlin", datetime(2027, 6, 1, 10))
    assert settle(given, "Asia/Tokyo", later, previous=stored) == stored
    changed = settle(given.model_copy(update={"minutes": 60}), "UTC", later, previous=stored)
    assert next_time(changed, later) == later + timedelta(hours=1)


def test_moving_an_interval_to_a_western_zone_does_not_put_it_off():
    stored = settle(read_schedule({"kind": "every", "minutes": 10}), "Europe/Berlin", NOW)
    moved = stored.model_copy(update={"timezone": "America/Denver"})

    assert next_time(settle(moved, "UTC", NOW, stored), NOW) == NOW + timedelta(minutes=10)


def test_a_year_of_every_second_is_counted_exactly():
    schedule = read_schedule(cron("* * * * * *", timezone="Europe/Berlin"))
    until = NOW + timedelta(days=365)

    assert times_between(schedule, NOW, until, keep=1) == (365 * 86_400, [until])


def test_importing_schedules_loads_no_calendar_library():
    script = (
        "import sys, rota.schedules; print({'croniter', 'dateutil', 'holidays'} & {*sys.modules})"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
