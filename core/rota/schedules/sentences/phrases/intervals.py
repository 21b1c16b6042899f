"""How often: "every 2 hours", "weekly", "twice a day"."""

import re

from rota.schedules.sentences import vocabulary as v
from rota.schedules.sentences.amounts import LONG_UNIT, SPAN, span
from rota.schedules.sentences.phrases.table import Table
from rota.schedules.sentences.said import Said, Unclear
from rota.schedules.sentences.vocabulary import EVERY, NUMBER

TABLE = Table()
_ADVERBS = {
    "hourly": (1, "hour"), "half-hourly": (30, "minute"), "daily": (1, "day"),
    "everyday": (1, "day"), "nightly": (1, "day"), "weekly": (1, "week"),
    "fortnightly": (2, "week"), "monthly": (1, "month"), "quarterly": (1, "quarter"),
    "yearly": (1, "year"), "annually": (1, "year"),
}  # fmt: skip


@TABLE.phrase(rf"(?:once )?{EVERY} (?:single )?({SPAN}|{LONG_UNIT})")
@TABLE.phrase(rf"once (?:an?|per) ({LONG_UNIT})")
def _every_so_often(said: Said, match: re.Match[str]) -> None:
    said.repeat(span(match[1]))


@TABLE.phrase(rf"{EVERY} (second|third|fourth|2nd|3rd|4th) (hour|day|week|month|year)")
def _every_nth(said: Said, match: re.Match[str]) -> None:
    said.repeat((v.ordinals(match[1])[0], match[2]))


@TABLE.phrase(rf"(?:once )?({v.any_of(_ADVERBS)})")
def _adverb(said: Said, match: re.Match[str]) -> None:
    said.repeat(_ADVERBS[match[1]])
    if match[1] == "nightly":
        said.state("part_of_day", "night")


@TABLE.phrase(r"bi-?(?:weekly|monthly)")
def _twice_or_every_other(said: Said, match: re.Match[str]) -> None:
    raise Unclear(f"“{match[0]}” can mean twice as often or half as often. Say “every 2 …”.")


@TABLE.phrase(
    rf"(?:twice|({NUMBER}) times)"
    rf" (?:(?:an?|per|{EVERY}) (hour|day|week|month)|(daily|weekly|monthly))"
)
def _times_per_period(said: Said, match: re.Match[str]) -> None:
    count = v.number(match[1] or "2")
    if match[2] == "hour" and count and 60 % count == 0:
        said.repeat((60 // count, "minute"))
        return
    said.repeat((1, match[2]) if match[2] else _ADVERBS[match[3]])
    said.state("times_per_period", count)
