"""At what time: "at 9 and 5", "in the evening", "from 9 to 5", "in 20 minutes"."""

import re
from datetime import timedelta

from rota.schedules.sentences import vocabulary as v
from rota.schedules.sentences.amounts import SECONDS, SPAN, span
from rota.schedules.sentences.phrases.table import Table
from rota.schedules.sentences.said import Said, Unclear
from rota.schedules.sentences.vocabulary import CLEAR_TIME, EVERY, NUMBER, THROUGH, TIME, list_of

TABLE = Table()
_PART_OF_DAY = "(morning|afternoon|evening|night)"
# A bare number joins a list of times only where no noun follows it: not in "at 9am, 5 points".
_ANOTHER_TIME = (
    rf"(?:,? (?:and|&) |, ?| ?[+/] ?)(?:(?:again )?at {TIME}|{CLEAR_TIME}"
    rf"|{TIME}(?= ?(?:$|[^\w ]|(?:and|on|every|each|daily|at|in the)\b)))"
)


@TABLE.phrase(rf"in ({SPAN})(?: from now|'? time)?")
@TABLE.phrase(rf"({SPAN}) from now")
def _from_now(said: Said, match: re.Match[str]) -> None:
    count, unit = span(match[1])
    if unit not in SECONDS or count * SECONDS[unit] > 3660 * SECONDS["day"]:
        raise Unclear(f"Give a date in place of “{match[0]}”.")
    if unit in ("day", "week"):
        said.state("day", said.now.date() + timedelta(seconds=count * SECONDS[unit]))
    else:
        said.state("delay_seconds", count * SECONDS[unit])


@TABLE.phrase(
    rf"(?:at |@ ?)(?:about |around |exactly )?({TIME}(?:{_ANOTHER_TIME}){{0,30}})(?: sharp)?"
)
@TABLE.phrase(rf"(?:around )?({list_of(CLEAR_TIME)})(?: sharp)?")
def _times(said: Said, match: re.Match[str]) -> None:
    times = [v.time_of(text) for text in re.findall(rf"\b{TIME}", match[1])]
    said.state("times", times)


@TABLE.phrase(rf"(?:(in the|at|this|{EVERY}) )?{_PART_OF_DAY}(s)?")
def _part_of_day(said: Said, match: re.Match[str]) -> None:
    said.state("part_of_day", match[2])
    said.repeats |= bool(match[3]) or match[1] in ("every", "each")
    if match[1] == "this":
        said.state("day", said.now.date())


@TABLE.phrase(
    r"(?:on|at the top of) the (hour)|(?:on the|at) (half)(?: past(?: the hour)?|[ -]hour)",
    "detail",
)
@TABLE.phrase(r"at (?:a )?(?:(quarter) past(?: the hour)?|(?::|minute )([0-5]?[0-9]))", "detail")
@TABLE.phrase(rf"at ({NUMBER})(?: minutes?| mins?)? (?:past|after)(?: the hour)?", "detail")
def _minute_of_hour(said: Said, match: re.Match[str]) -> None:
    word = next(filter(None, match.groups()))
    named = {"hour": 0, "half": 30, "quarter": 15}
    said.state("minute_of_hour", named[word] if word in named else v.number(word))


@TABLE.phrase(rf"(?:from|between) ({TIME})(?:{THROUGH}| and )({TIME})", "detail")
@TABLE.phrase(rf"({TIME}){THROUGH}({TIME})", "detail")
def _window(said: Said, match: re.Match[str]) -> None:
    said.state("window", (v.time_of(match[1]), v.time_of(match[2])))
