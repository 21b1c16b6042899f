"""What bounds a schedule: its months, start, end, count and zone."""

import re

from rota.schedules.sentences import vocabulary as v
from rota.schedules.sentences.phrases.table import Table
from rota.schedules.sentences.said import Said, Unclear
from rota.schedules.sentences.vocabulary import (
    CALENDAR_DATE,
    DATE,
    DAY_NAME,
    MONTH,
    NUMBER,
    THROUGH,
    TIME,
    list_of,
)
from rota.schedules.sentences.zone_words import ZONE, zone_in

TABLE = Table()


@TABLE.phrase(rf"(?:in|during|of) ({list_of(MONTH)})", "detail")
def _in_months(said: Said, match: re.Match[str]) -> None:
    said.months.update(v.months(match[1]))


@TABLE.phrase(rf"(?:from |in )?{MONTH}{THROUGH}{MONTH}", "detail")
def _span_of_months(said: Said, match: re.Match[str]) -> None:
    first, last = v.months(match[0])
    said.months.update((first - 1 + n) % 12 + 1 for n in range((last - first) % 12 + 1))


@TABLE.phrase(
    rf"(?:(?:starting|beginning)(?: on| from)?|as of|from(?! {DAY_NAME}{THROUGH})) ({DATE})",
    "detail",
)
def _first_day(said: Said, match: re.Match[str]) -> None:
    said.state("first_day", v.date_of(match[1], said.now.date()))


@TABLE.phrase(rf"(?:starting|beginning)(?: (?:on )?({DATE}))? (?:at|from) ({TIME})", "detail")
def _first_time(said: Said, match: re.Match[str]) -> None:
    said.state("first_time", v.time_of(match[2]))
    if match[1]:
        _first_day(said, match)


@TABLE.phrase(rf"(?:until|till?|through|ending(?: on)?|to(?= {CALENDAR_DATE})) ({DATE})", "detail")
def _last_day(said: Said, match: re.Match[str]) -> None:
    said.state("last_day", v.date_of(match[1], said.first_day or said.now.date()))


@TABLE.phrase(
    rf"for (?:the next )?({NUMBER}) (day|week)s?(?=$|[,.;:]| (?:starting|beginning|from|at)\b)",
    "detail",
)
def _lasting(said: Said, match: re.Match[str]) -> None:
    said.state("lasts_days", min(_at_least_one(match), 9999) * (7 if match[2] == "week" else 1))


@TABLE.phrase(rf"({NUMBER}) times", "detail")
def _count(said: Said, match: re.Match[str]) -> None:
    said.state("count", _at_least_one(match))


def _at_least_one(match: re.Match[str]) -> int:
    if number := v.number(match[1]):
        return number
    raise Unclear(f"“{match[0]}” leaves no time to run at.")


@TABLE.phrase(ZONE, "detail")
def _zone(said: Said, match: re.Match[str]) -> None:
    if zone := zone_in(match[0]):
        said.state("zone", zone)
