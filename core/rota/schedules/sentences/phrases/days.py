"""On which days: "Mon to Fri", "the last Friday of the month", "4 June"."""

import re

from rota.schedules.sentences import vocabulary as v
from rota.schedules.sentences.amounts import span
from rota.schedules.sentences.phrases.table import Table
from rota.schedules.sentences.said import Said, Unclear
from rota.schedules.sentences.vocabulary import (
    CALENDAR_DATE,
    DAY_NAME,
    DAY_SET,
    EVERY,
    NEAR_DATE,
    NUMBER,
    ORDINAL,
    WORKING_DAY,
    list_of,
)

TABLE = Table()
_OF_PERIOD = rf"(?: (?:of|in) (?:{EVERY}|the|a) (?:{NUMBER} )?(?:month|quarter|year)s?)"


@TABLE.phrase(
    rf"(?:only )?(?:on |from )?(?:(every|each|all) )?(other |alternate )?"
    rf"(?:(?:at )?the (?=week)|at (?=week))?({list_of(DAY_SET)})(?: only)?"
)
def _weekdays(said: Said, match: re.Match[str]) -> None:
    days = v.weekdays(match[3])
    said.weekdays |= days
    said.repeats |= bool(match[1] or len(days) > 1 or re.search("(day|night)s", match[3]))
    if "night" in match[3]:
        said.state("part_of_day", "night")
    if match[2]:
        if len(days) > 4:
            raise Unclear(f"“{match[0]}” is not clear. Name the days.")
        said.repeat((2, "week"))


@TABLE.phrase(
    rf"(?:except(?: for)?|excluding|but not|but|not|other than|apart from|skipping)"
    rf" (?:on |at )?(?:the )?({list_of(DAY_SET)})",
)
def _not_weekdays(said: Said, match: re.Match[str]) -> None:
    said.not_weekdays |= v.weekdays(match[1])


def _of_period(said: Said, text: str) -> None:
    if of := re.search(rf"(?:{EVERY}|the|a) ((?:{NUMBER} )?(?:month|quarter|year))s?$", text):
        said.repeat(span(of[1]))


_NTH_DAY = rf"({list_of(f'(?:the )?{ORDINAL}')}) ({DAY_NAME}|{WORKING_DAY})"


@TABLE.phrase(rf"(?:on )?(?:{EVERY} )?{_NTH_DAY}{_OF_PERIOD}")
@TABLE.phrase(rf"(?:on (?=the )|(?:on )?{EVERY} |(?<=and )(?=the )){_NTH_DAY}")
@TABLE.phrase(rf"{_NTH_DAY}(?=,? and (?:the )?{ORDINAL} (?:{DAY_NAME}|{WORKING_DAY}){_OF_PERIOD})")
def _nth_weekday(said: Said, match: re.Match[str]) -> None:
    if re.fullmatch(rf"{EVERY} (second|2nd) \w+", match[0]):
        raise Unclear(f"“{match[0]}” could be every other week, or once a month. Say which.")
    days = tuple(sorted(v.weekdays(match[2])))
    said.positions += [(position, days) for position in v.ordinals(match[1])]
    said.repeats |= bool(re.search(EVERY, match[0]))
    _of_period(said, match[0])


_NUMBERED_DAY = r"(?:the )?(?:[0-9]{1,2}(?:st|nd|rd|th)|(?:first|last) day)\b"


@TABLE.phrase(
    rf"(?:on )?(?:{EVERY} )?({list_of(f'(?:the )?{ORDINAL}(?: day)?')})(?: days)?{_OF_PERIOD}"
)
@TABLE.phrase(rf"(?:on )?(?:{EVERY} )?({list_of(_NUMBERED_DAY)})(?: and (?:the )?last)?(?: days?)?")
@TABLE.phrase(rf"on days? ({list_of('[0-9]{1,2}')}){_OF_PERIOD}?")
@TABLE.phrase(r"on the (first|last)(?= at |$|[,.])")
def _days_of_month(said: Said, match: re.Match[str]) -> None:
    days = v.ordinals(match[1]) + ([-1] if re.search("and (the )?last", match[0]) else [])
    if not all(1 <= abs(day) <= 31 for day in days):
        raise Unclear(f"“{match[0]}” is not a day of the month.")
    said.month_days.update(days)
    said.repeats |= len(days) > 1 or bool(re.search(EVERY, match[0]))
    _of_period(said, match[0])


@TABLE.phrase(rf"(?:at |on )?(?:the )?(start|beginning|end){_OF_PERIOD}")
@TABLE.phrase(rf"(?:at|{EVERY}) month[ -](end)")
def _edge_of_month(said: Said, match: re.Match[str]) -> None:
    said.month_days.add(-1 if match[1] == "end" else 1)
    said.repeats = True
    _of_period(said, match[0])


@TABLE.phrase(rf"(?:once )?(?:on )?(?:({EVERY}) )?((?:{DAY_NAME},? )?{CALENDAR_DATE}|{NEAR_DATE})")
def _date(said: Said, match: re.Match[str]) -> None:
    said.state("day", v.date_of(match[2], said.now.date()))
    if match[1]:
        said.repeat((1, "year"))
    if match[2] == "tonight":
        said.state("part_of_day", "night")


@TABLE.phrase(r"(?:on |at )?([0-9]{4}-[0-9]{2}-[0-9]{2})t([0-9]{2}:[0-9]{2})(?::00)?(z)?")
def _iso_time(said: Said, match: re.Match[str]) -> None:
    said.state("day", v.date_of(match[1], said.now.date()))
    said.state("times", [v.time_of(match[2])._replace(certain=True)])
    if match[3]:
        said.state("zone", "UTC")
