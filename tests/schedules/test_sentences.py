"""Plain English becomes a schedule and an instruction, and nothing is guessed."""

import random
from datetime import UTC, datetime

import pytest

from rota.schedules import ScheduleError, preview

# A Tuesday, 10:00 in Berlin.
NOW = datetime(2027, 6, 1, 8, tzinfo=UTC)


def read(text):
    return preview(text=text, zone="Europe/Berlin", now=NOW, min_interval_seconds=1)


def table(text):
    return [tuple(cell.strip() for cell in row.split("|")) for row in text.strip().splitlines()]


SCHEDULES = """
weekdays at 8:30 | Every weekday at 08:30
Mon-Fri 9am | Every weekday at 09:00
EVERY  MONDAY\u00a0AT 9 A.M. | Every Monday at 09:00
every Mon, Wed & Fri at 7 and 18:30 | Every Monday, Wednesday and Friday at 07:00 and 18:30
every day except Sunday at 6am | Every Monday to Saturday at 06:00
weekends at ten o\u2019clock | Every Saturday and Sunday at 10:00
twice a day at 9 and 5 | Every day at 09:00 and 17:00
daily at 2 and 4pm | Every day at 14:00 and 16:00
every day at 12am | Every day at 00:00
every day at quarter to 9 in the evening | Every day at 20:45
nightly at 2 | Every day at 02:00
every night at 11 | Every day at 23:00
every 2 hours from 9 to 5 | Every 2 hours from 09:00 to 17:00
every 30 mins 10pm\u20136am on Fridays | Every 30 minutes from 22:00 to 06:00 on Fridays
every hour and a half | Every 90 minutes
every hour at 15 past | Every hour at 15 minutes past
every 6 hours starting at 6am | Every 6 hours, from 2 June 2027 at 06:00
every 30 seconds | Every 30 seconds
the 1st and 15th at noon | On the 1st and 15th of every month at 12:00
on the 15th and last day of each month at 9 | On the 15th and last day of every month at 09:00
first Monday of the month at 9 | On the first Monday of every month at 09:00
last business day of the month at 17:00 | On the last weekday of every month at 17:00
every year on March 3rd at 8am | On the 3rd of March at 08:00
every other Monday at 9 | Every 2 weeks on Mondays at 09:00, from 7 June 2027 at 09:00
every day at 9am until June 30 | Every day at 09:00, until 30 June 2027
every day at 9am for the next 5 days | Every day at 09:00, until 6 June 2027 at 09:59
every day for 2 weeks at 9am | Every day at 09:00, until 15 June 2027 at 09:59
every hour for 3 days starting Monday | Every hour, from 7 June 2027, until 9 June 2027
every Friday at 9am, 5 times | Every Friday at 09:00, 5 times
on Friday at 4pm | Once, on Friday 4 June 2027 at 16:00
on Tuesday at 9am | Once, on Tuesday 8 June 2027 at 09:00
tomorrow morning at 8 | Once, on Wednesday 2 June 2027 at 08:00
tonight at midnight | Once, on Wednesday 2 June 2027 at 00:00
in half an hour | Once, on Tuesday 1 June 2027 at 10:30
4 May 16:00 | Once, on Thursday 4 May 2028 at 16:00
2027-06-04T16:00 | Once, on Friday 4 June 2027 at 16:00
0 9 * * 1-5 | Every weekday at 09:00
"""


@pytest.mark.parametrize(("text", "description"), table(SCHEDULES))
def test_times_are_read_as_people_type_them(text, description):
    answer = read(text)

    assert (answer.description, answer.instruction, answer.note) == (description, "", None)


INSTRUCTIONS = """
Summarize open pull requests every Monday at 9am | Summarize open pull requests
Every Monday at 9am, summarize my inbox. | Summarize my inbox.
Every Monday, send the report at 9am | Send the report
At 9am send the report every Monday | Send the report
Send the weekly report every Monday at 9:00. Keep it short. | Send the weekly report. Keep it short.
Every Monday at 9am, list the meetings at 3pm | List the meetings at 3pm
Every Monday at 9am, 5 points on sales | 5 points on sales
Every Monday at 9am, weekly figures to the team | Weekly figures to the team
List what is due tomorrow every Monday at 9 | List what is due tomorrow
Sum up sales in June every Monday at 9 and mail me | Sum up sales in June and mail me
Translate "every day at noon" on Mondays at 9 | Translate "every day at noon"
"""


@pytest.mark.parametrize(("text", "instruction"), table(INSTRUCTIONS))
def test_the_other_words_are_the_instruction(text, instruction):
    answer = read(text)

    assert (answer.description, answer.instruction) == ("Every Monday at 09:00", instruction)


@pytest.mark.parametrize(
    "text",
    [
        "Tidy the backlog",
        "Send the daily report",
        "Review the Monday report",
        "Review every pull request",
        "Look at 5 pull requests",
        "Fix the 1st and 2nd bugs",
        "Summarize what happened on Friday",
        "List certificates that expire in 30 days",
        "Prepare notes for the meeting at 3pm",
        "Summarize the sales for each month",
    ],
)
def test_words_about_the_work_are_not_taken_for_a_time(text):
    answer = read(text)

    assert (answer.schedule, answer.instruction, answer.next) == (None, text, [])


UNCLEAR = """
every day at 5 | am or pm
every day at 25:00 | not a time of day
every evening | at what time
every evening at 12:30 | am or pm
tomorrow at 9am for 2 weeks | whether it repeats
tomorrow at 9am, 5 times | whether it repeats
in 20 minutes starting tomorrow | whether it repeats
every Monday at 9am, 0 times | no time to run
monthly | on which day
twice a day | each of those times
biweekly on Monday | twice as often
every second Tuesday at 9 | every other week
next Friday at 9 | Give the date
on Monday 4 June at 9 | do not agree
on 4/6 at 9am | the month's name
on 25.12.2027 at 9:00 | the month's name
on 30 February at 9 | not a date
every Monday at 9am and Friday at 5pm | more than one schedule
every day at 9am except holidays | holiday calendar
every day at 9am until Easter | until easter
every 10 minutes during business hours | during business hours
every day at 9am IST | one time zone
"""


@pytest.mark.parametrize(("text", "hint"), table(UNCLEAR))
def test_what_is_unclear_gives_no_schedule_and_says_why(text, hint):
    answer = read(text)

    assert (answer.schedule, answer.instruction) == (None, text)
    assert hint in answer.note


def test_two_weekdays_of_the_month_are_both_read():
    answer = read("the first Monday and the last Friday of the month at 9am")

    assert [time.day for time in answer.next] == [7, 25, 5]


def test_days_without_a_time_say_which_time_they_were_given():
    answer = read("the 1st and 15th")

    assert answer.description == "On the 1st and 15th of every month at 09:00"
    assert "09:00" in answer.note


@pytest.mark.parametrize(
    ("words", "zone"),
    [("ET", "America/New_York"), ("Tokyo time", "Asia/Tokyo"), ("(UTC+2)", "Etc/GMT-2")],
)
def test_a_sentence_can_name_its_zone(words, zone):
    answer = read(f"Say hello every day at 9am {words}")

    assert (answer.schedule.timezone, answer.instruction) == (zone, "Say hello")


def test_jumbled_words_are_read_or_refused_but_never_crash():
    rng = random.Random(3)
    rows = table(SCHEDULES) + table(UNCLEAR)
    words = " ".join(text for text, _ in rows).split()
    words += [
        "0",
        "999999",
        "99th",
        "0th",
        "9999-12-31",
        "quarter",
        "starting",
        "\u0130",
        "\0",
        "m",
    ]
    read_as_schedules = 0
    for _ in range(1500):
        begins = rng.choice(rows)[0].split()
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(begins))
            begins[at : at + rng.randint(0, 1)] = [rng.choice(words)]
        try:
            read_as_schedules += read(" ".join(begins)).schedule is not None
        except ScheduleError as refusal:
            assert refusal.message

    assert read_as_schedules > 100
