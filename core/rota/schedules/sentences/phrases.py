"""The phrases that speak of time. Each is a pattern, and what it adds to what was said."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Literal

from rota.schedules.sentences import vocabulary as v
from rota.schedules.sentences.said import Said, Unclear
from rota.schedules.sentences.vocabulary import (
    CALENDAR_DATE,
    CLEAR_TIME,
    DATE,
    DAY_NAME,
    DAY_SET,
    EVERY,
    MONTH,
    NEAR_DATE,
    NUMBER,
    ORDINAL,
    THROUGH,
    TIME,
    WORKING_DAY,
    list_of,
)
from rota.schedules.sentences.zone_words import ZONE, zone_in

Reader = Callable[[Said, re.Match[str]], None]
# "main" can carry a schedule. "detail" only adds to one, since "in June" or "for 7 days" on its
# own is more likely about the work.
Role = Literal["main", "detail"]


@dataclass(frozen=True)
class Phrase:
    source: str
    role: Role
    read: Reader

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self.source}){v.END}")


PHRASES: list[Phrase] = []


def phrase(source: str, role: Role = "main") -> Callable[[Reader], Reader]:
    def register(read: Reader) -> Reader:
        PHRASES.append(Phrase(source, role, read))
        return read

    return register


_UNITS = {
    "s": "second", "sec": "second", "m": "minute", "min": "minute", "h": "hour", "hr": "hour",
    "d": "day",
    **{unit: unit for unit in ("second", "minute", "hour", "day", "week", "month", "year")},
    "fortnight": "fortnight", "quarter": "quarter",
}  # fmt: skip
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_UNIT = v.any_of(_UNITS)
_LONG_UNIT = v.any_of(unit for unit in _UNITS if len(unit) > 1)
_ADVERBS = {
    "hourly": (1, "hour"), "half-hourly": (30, "minute"), "daily": (1, "day"),
    "everyday": (1, "day"), "nightly": (1, "day"), "weekly": (1, "week"),
    "fortnightly": (2, "week"), "monthly": (1, "month"), "quarterly": (1, "quarter"),
    "yearly": (1, "year"), "annually": (1, "year"),
}  # fmt: skip
_SPAN = (
    r"(?:(?:half(?: an|-| a)? ?hour|(?:a )?quarter(?: of an |-| )hour)"
    rf"|(?:{NUMBER} )?(?:hour and a half|and a half hours)"
    rf"|{NUMBER} ?(?:hours?|hrs?|h) ?(?:and )?{NUMBER} ?(?:minutes?|mins?|m)"
    rf"|[0-9]{{1,3}}\.[0-9]{{1,2}} ?(?:hours?|hrs?|h)|{NUMBER}[ -]?{_UNIT}s?)"
)
_PART_OF_DAY = "(morning|afternoon|evening|night)"
_OF_PERIOD = rf"(?: (?:of|in) (?:{EVERY}|the|a) (?:{NUMBER} )?(?:month|quarter|year)s?)"


def _span(text: str) -> tuple[int, str]:
    """An amount of time, such as "2 hours" or "half an hour"."""
    numbers = [v.number(word) for word in re.findall(rf"(?<![a-z]){NUMBER}|[0-9]+", text)]
    if "and a half" in text:
        return (numbers[0] if len(numbers) > 1 else 1) * 60 + 30, "minute"
    if "half" in text or re.search("quarter.*hour", text):
        return 30 if "half" in text else 15, "minute"
    if fraction := re.match(r"[0-9]+\.[0-9]+", text):
        return round(float(fraction[0]) * 60), "minute"
    if len(numbers) == 2:
        return numbers[0] * 60 + numbers[1], "minute"
    unit = re.search(rf"(?<![a-z])({_UNIT})s?$", text)
    if not unit:
        raise Unclear(f"“{text}” is not an amount of time.")
    count = numbers[0] if numbers else 1
    return (2 * count, "week") if unit[1] == "fortnight" else (count, _UNITS[unit[1]])


def _repeat(said: Said, period: tuple[int, str]) -> None:
    if period[0] == 0:
        raise Unclear("An interval is at least 1.")
    # "Every hour, every day" is hourly.
    if period == (1, "day") and said.period and said.period[1] in ("second", "minute", "hour"):
        return
    if said.period == (1, "day") and period[1] in ("second", "minute", "hour"):
        said.period = None
    said.state("period", period)
    said.repeats = True


@phrase(rf"(?:once )?{EVERY} (?:single )?({_SPAN}|{_LONG_UNIT})")
@phrase(rf"once (?:an?|per) ({_LONG_UNIT})")
def _every_so_often(said: Said, match: re.Match[str]) -> None:
    _repeat(said, _span(match[1]))


@phrase(rf"{EVERY} (second|third|fourth|2nd|3rd|4th) (hour|day|week|month|year)")
def _every_nth(said: Said, match: re.Match[str]) -> None:
    _repeat(said, (v.ordinals(match[1])[0], match[2]))


@phrase(rf"(?:once )?({v.any_of(_ADVERBS)})")
def _adverb(said: Said, match: re.Match[str]) -> None:
    _repeat(said, _ADVERBS[match[1]])
    if match[1] == "nightly":
        said.state("part_of_day", "night")


@phrase(r"bi-?(?:weekly|monthly)")
def _twice_or_every_other(said: Said, match: re.Match[str]) -> None:
    raise Unclear(f"“{match[0]}” can mean twice as often or half as often. Say “every 2 …”.")


@phrase(
    rf"(?:twice|({NUMBER}) times)"
    rf" (?:(?:an?|per|{EVERY}) (hour|day|week|month)|(daily|weekly|monthly))"
)
def _times_per_period(said: Said, match: re.Match[str]) -> None:
    count = v.number(match[1] or "2")
    if match[2] == "hour" and count and 60 % count == 0:
        _repeat(said, (60 // count, "minute"))
        return
    _repeat(said, (1, match[2]) if match[2] else _ADVERBS[match[3]])
    said.state("times_per_period", count)


@phrase(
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
        _repeat(said, (2, "week"))


@phrase(
    rf"(?:except(?: for)?|excluding|but not|but|not|other than|apart from|skipping)"
    rf" (?:on |at )?(?:the )?({list_of(DAY_SET)})",
)
def _not_weekdays(said: Said, match: re.Match[str]) -> None:
    said.not_weekdays |= v.weekdays(match[1])


def _of_period(said: Said, text: str) -> None:
    if of := re.search(rf"(?:{EVERY}|the|a) ((?:{NUMBER} )?(?:month|quarter|year))s?$", text):
        _repeat(said, _span(of[1]))


_NTH_DAY = rf"({list_of(f'(?:the )?{ORDINAL}')}) ({DAY_NAME}|{WORKING_DAY})"


@phrase(rf"(?:on )?(?:{EVERY} )?{_NTH_DAY}{_OF_PERIOD}")
@phrase(rf"(?:on (?=the )|(?:on )?{EVERY} |(?<=and )(?=the )){_NTH_DAY}")
def _nth_weekday(said: Said, match: re.Match[str]) -> None:
    if re.fullmatch(rf"{EVERY} (second|2nd) \w+", match[0]):
        raise Unclear(f"“{match[0]}” could be every other week, or once a month. Say which.")
    days = tuple(sorted(v.weekdays(match[2])))
    said.positions += [(position, days) for position in v.ordinals(match[1])]
    said.repeats |= bool(re.search(EVERY, match[0]))
    _of_period(said, match[0])


_NUMBERED_DAY = r"(?:the )?(?:[0-9]{1,2}(?:st|nd|rd|th)|(?:first|last) day)\b"


@phrase(rf"(?:on )?(?:{EVERY} )?({list_of(f'(?:the )?{ORDINAL}(?: day)?')})(?: days)?{_OF_PERIOD}")
@phrase(rf"(?:on )?(?:{EVERY} )?({list_of(_NUMBERED_DAY)})(?: and (?:the )?last)?(?: days?)?")
@phrase(rf"on days? ({list_of('[0-9]{1,2}')}){_OF_PERIOD}?")
@phrase(r"on the (first|last)(?= at |$|[,.])")
def _days_of_month(said: Said, match: re.Match[str]) -> None:
    days = v.ordinals(match[1]) + ([-1] if re.search("and (the )?last", match[0]) else [])
    if not all(1 <= abs(day) <= 31 for day in days):
        raise Unclear(f"“{match[0]}” is not a day of the month.")
    said.month_days.update(days)
    said.repeats |= len(days) > 1 or bool(re.search(EVERY, match[0]))
    _of_period(said, match[0])


@phrase(rf"(?:at |on )?(?:the )?(start|beginning|end){_OF_PERIOD}")
@phrase(rf"(?:at|{EVERY}) month[ -](end)")
def _edge_of_month(said: Said, match: re.Match[str]) -> None:
    said.month_days.add(-1 if match[1] == "end" else 1)
    said.repeats = True
    _of_period(said, match[0])


@phrase(rf"(?:once )?(?:on )?(?:({EVERY}) )?((?:{DAY_NAME},? )?{CALENDAR_DATE}|{NEAR_DATE})")
def _date(said: Said, match: re.Match[str]) -> None:
    said.state("day", v.date_of(match[2], said.now.date()))
    if match[1]:
        _repeat(said, (1, "year"))
    if match[2] == "tonight":
        said.state("part_of_day", "night")


@phrase(r"(?:on |at )?([0-9]{4}-[0-9]{2}-[0-9]{2})t([0-9]{2}:[0-9]{2})(?::00)?(z)?")
def _iso_time(said: Said, match: re.Match[str]) -> None:
    said.state("day", v.date_of(match[1], said.now.date()))
    said.state("times", [v.time_of(match[2])._replace(certain=True)])
    if match[3]:
        said.state("zone", "UTC")


# A bare number joins a list of times only where no noun follows it: not in "at 9am, 5 points".
_ANOTHER_TIME = (
    rf"(?:,? (?:and|&) |, ?| ?[+/] ?)(?:(?:again )?at {TIME}|{CLEAR_TIME}"
    rf"|{TIME}(?= ?(?:$|[^\w ]|(?:and|on|every|each|daily|at|in the)\b)))"
)


@phrase(rf"in ({_SPAN})(?: from now|'? time)?")
@phrase(rf"({_SPAN}) from now")
def _from_now(said: Said, match: re.Match[str]) -> None:
    count, unit = _span(match[1])
    if unit not in SECONDS or count * SECONDS[unit] > 3660 * SECONDS["day"]:
        raise Unclear(f"Give a date in place of “{match[0]}”.")
    if unit in ("day", "week"):
        said.state("day", said.now.date() + timedelta(seconds=count * SECONDS[unit]))
    else:
        said.state("delay_seconds", count * SECONDS[unit])


@phrase(rf"(?:at |@ ?)(?:about |around |exactly )?({TIME}(?:{_ANOTHER_TIME}){{0,30}})(?: sharp)?")
@phrase(rf"(?:around )?({list_of(CLEAR_TIME)})(?: sharp)?")
def _times(said: Said, match: re.Match[str]) -> None:
    times = [v.time_of(text) for text in re.findall(rf"\b{TIME}", match[1])]
    said.state("times", times)


@phrase(rf"(?:(in the|at|this|{EVERY}) )?{_PART_OF_DAY}(s)?")
def _part_of_day(said: Said, match: re.Match[str]) -> None:
    said.state("part_of_day", match[2])
    said.repeats |= bool(match[3]) or match[1] in ("every", "each")
    if match[1] == "this":
        said.state("day", said.now.date())


@phrase(
    r"(?:on|at the top of) the (hour)|(?:on the|at) (half)(?: past(?: the hour)?|[ -]hour)",
    "detail",
)
@phrase(r"at (?:a )?(?:(quarter) past(?: the hour)?|(?::|minute )([0-5]?[0-9]))", "detail")
@phrase(rf"at ({NUMBER})(?: minutes?| mins?)? (?:past|after)(?: the hour)?", "detail")
def _minute_of_hour(said: Said, match: re.Match[str]) -> None:
    word = next(filter(None, match.groups()))
    named = {"hour": 0, "half": 30, "quarter": 15}
    said.state("minute_of_hour", named[word] if word in named else v.number(word))


@phrase(rf"(?:from|between) ({TIME})(?:{THROUGH}| and )({TIME})", "detail")
@phrase(rf"({TIME}){THROUGH}({TIME})", "detail")
def _window(said: Said, match: re.Match[str]) -> None:
    said.state("window", (v.time_of(match[1]), v.time_of(match[2])))


@phrase(rf"(?:in|during|of) ({list_of(MONTH)})", "detail")
def _in_months(said: Said, match: re.Match[str]) -> None:
    said.months.update(v.months(match[1]))


@phrase(rf"(?:from |in )?{MONTH}{THROUGH}{MONTH}", "detail")
def _span_of_months(said: Said, match: re.Match[str]) -> None:
    first, last = v.months(match[0])
    said.months.update((first - 1 + n) % 12 + 1 for n in range((last - first) % 12 + 1))


@phrase(
    rf"(?:(?:starting|beginning)(?: on| from)?|as of|from(?! {DAY_NAME}{THROUGH})) ({DATE})",
    "detail",
)
def _first_day(said: Said, match: re.Match[str]) -> None:
    said.state("first_day", v.date_of(match[1], said.now.date()))


@phrase(rf"(?:starting|beginning)(?: (?:on )?({DATE}))? (?:at|from) ({TIME})", "detail")
def _first_time(said: Said, match: re.Match[str]) -> None:
    said.state("first_time", v.time_of(match[2]))
    if match[1]:
        _first_day(said, match)


@phrase(rf"(?:until|till?|through|ending(?: on)?|to(?= {CALENDAR_DATE})) ({DATE})", "detail")
def _last_day(said: Said, match: re.Match[str]) -> None:
    said.state("last_day", v.date_of(match[1], said.first_day or said.now.date()))


@phrase(rf"for (?:the next )?({NUMBER}) (day|week)s?(?=$|[,.;:])", "detail")
def _lasting(said: Said, match: re.Match[str]) -> None:
    said.state("lasts_days", min(v.number(match[1]), 9999) * (7 if match[2] == "week" else 1))


@phrase(rf"({NUMBER}) times", "detail")
def _count(said: Said, match: re.Match[str]) -> None:
    said.state("count", v.number(match[1]))


@phrase(ZONE, "detail")
def _zone(said: Said, match: re.Match[str]) -> None:
    if zone := zone_in(match[0]):
        said.state("zone", zone)
