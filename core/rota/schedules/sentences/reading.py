"""Choosing which words of a text say when, and leaving the rest as the instruction."""

import re
from dataclasses import dataclass
from datetime import datetime

from pydantic import ValidationError

from rota.schedules.errors import ScheduleError
from rota.schedules.kinds import Cron, RRule, Schedule
from rota.schedules.sentences.clauses import Clause, clauses_in, plain
from rota.schedules.sentences.meaning import schedule_of
from rota.schedules.sentences.said import Said, Unclear
from rota.schedules.sentences.vocabulary import CLEAR_TIME, DAY_NAME, MONTH
from rota.schedules.zones import on_the_clock, zone_named
from rota.text import storable

# A whole instruction, and room for its schedule.
MAX_TEXT = 21_000
_CRON = re.compile(r"@[a-z]+|[0-9*][0-9*/,-]*(?: [0-9*][0-9*/,-]*)(?: [\w*/,?#-]+){3,4}", re.I)
_WHEN = (
    rf"(?:[0-9]|{CLEAR_TIME}|{DAY_NAME}|{MONTH}|(?:the )?(?:end|next|week|month|lunch|dawn|sun))"
)
# Words beside a clause that would change its meaning, and that no phrase could read.
_UNREAD_AFTER = re.compile(
    r"[ ,(]*(?:(?:except|excluding|but not|not on|other than|apart from|skipping|until|till"
    r"|starting|beginning|ending|twice)\b"
    rf"|(?:and |or )?(?:at|on|from|between|before|after|around|or|to|-) ?{_WHEN}"
    r"|(?:during|in|outside|within|on) (?:the )?(?:business|work|office|public|bank|holidays)"
    r"|during the (?:day|night|week)|(?:and|or) (?:every |each |[0-9])"
    r"|for (?:the next )?\w+ (?:minute|hour|day|week|month|year)s?(?=$|[,.;:])"
    r"|(?:of|in) (?:every|each|the|next) (?:month|quarter|year|week)"
    r"|(?:next|this) (?:week|month)(?!'))"
)
_UNREAD_BEFORE = re.compile(
    r"(?:\b(?:not|never|except|twice|times|almost|nearly|or|every|each|before|after|until|till)"
    r"|\bevery \w+|[0-9][:/.][0-9]+) $"
)
# Which number is the month depends on the country.
_NUMERIC_DATE = re.compile(r"\b([0-9]{1,2}[/.][0-9]{1,2}(?:[/.][0-9]{2,4})?)\.?,? at [0-9]")
_SUBORDINATE = re.compile(r"\b(?:that|which|who|what|whose|due|was|were|\w+(?<!e)ed|expir\w+)\b")


@dataclass(frozen=True)
class Reading:
    """With no schedule, `instruction` is the whole text. `note` is what was unclear or assumed."""

    schedule: Schedule | None
    instruction: str
    note: str | None = None


def read_sentence(text: str, zone: str, now: datetime) -> Reading:
    text = storable(text).strip("\ufeff").strip()
    if len(text) > MAX_TEXT:
        raise ScheduleError(f"The text is longer than {MAX_TEXT:,} characters.")
    try:
        if _CRON.fullmatch(" ".join(text.split())):
            return Reading(Cron(expression=text, timezone=zone), "")
        if re.match("(RRULE:)?FREQ=", text, re.I):
            return Reading(RRule(rule=text, timezone=zone), "")
        return _read(text, zone, now)
    except Unclear as unclear:
        return Reading(None, text, str(unclear))
    except ValidationError as error:
        return Reading(
            None, text, f"That is not a schedule Rota can keep: {error.errors()[0]['msg']}."
        )


def _read(text: str, zone: str, now: datetime) -> Reading:
    # Single spaces are what the phrases look for. `places` leads back to the text as typed.
    whole = plain(text)
    places = [at for at, char in enumerate(whole) if char != " " or whole[at - 1] != " "]
    squeezed = "".join(whole[at] for at in places)
    chosen = _choose(list(clauses_in(squeezed)), on_the_clock(now, zone_named(zone)))
    if not chosen:
        if date := _NUMERIC_DATE.search(squeezed):
            raise Unclear(f"Write “{date[1]}” with the month's name, as in “4 June at 9am”.")
        return Reading(None, text)
    for clause in chosen:
        _refuse_unread(clause)
    said = _all_of(chosen, on_the_clock(now, zone_named(zone)))
    if not said.names_time and re.search(rf"\b{CLEAR_TIME}|\bat [0-9]", squeezed):
        raise Unclear("Put the time next to the days, as in “every Monday at 9am”.")
    timezone = zone_named(said.zone or zone)
    # Read again, since "tomorrow" depends on the zone that the sentence names.
    schedule, note = schedule_of(_all_of(chosen, on_the_clock(now, timezone)), timezone, now)
    for clause in sorted(chosen, key=lambda each: -each.start):
        text = _without(text, places[clause.start], places[clause.end - 1] + 1)
    return Reading(schedule, text, note)


def _all_of(clauses: list[Clause], now: datetime) -> Said:
    said = Said(now)
    for clause in clauses:
        clause.add_to(said)
    return said


def _choose(clauses: list[Clause], now: datetime) -> list[Clause]:
    """The clause that says when, and perhaps a second that completes it."""
    clauses = [c for c in clauses if any(each.phrase.role == "main" for each in c.phrases)]
    if clauses and clauses[0].opens and _says_when(clauses[0], now, clauses[1:]):
        main = clauses[0]
    else:
        candidates = [clause for clause in clauses if _says_when(clause, now, [])]
        candidates = [c for c in candidates if c.said(now).repeats] or candidates
        candidates = [c for c in candidates if c.said(now).names_time] or candidates
        if len(candidates) > 1:
            raise Unclear("The text names more than one schedule. Put the one you mean first.")
        if not candidates:
            return []
        [main] = candidates
    chosen, said = [main], main.said(now)
    for other in clauses:
        near = other is not main and not _sentences_apart(main, other)
        if near and (other.opens or other.stands_apart) and _completes(other, said):
            chosen.append(other)
            other.add_to(said)
    return chosen


def _completes(other: Clause, said: Said) -> bool:
    """As in "Every Monday, send the report at 9am" and "At 9am send the report on weekdays"."""
    more = other.said(said.now)
    if more.names_time:
        return bool(more.times) and not (said.names_time or more.repeats or more.names_days)
    if more.not_weekdays:
        return True
    if said.repeats:
        return not said.names_days and more.repeats and bool(more.weekdays) and other.closes
    return not said.names_days and (more.repeats or (more.names_days and not _is_of_work(other)))


def _is_of_work(clause: Clause) -> bool:
    """A single time in mid-sentence may be that of something else: "what happened on Friday"."""
    return bool(_SUBORDINATE.search(clause.text, max(clause.start - 40, 0), clause.start))


def _sentences_apart(one: Clause, other: Clause) -> bool:
    between = one.text[min(one.end, other.end) : max(one.start, other.start)]
    return bool(re.search(r"[.!?] |\n", between))


def _says_when(clause: Clause, now: datetime, later: list[Clause]) -> bool:
    said = clause.said(now)
    if said.repeats:
        is_bare = not clause.phrases[0].is_marked and bool(said.month_days) and not said.period
        return said.names_time or clause.opens or (clause.stands_apart and not is_bare)
    if clause.opens:
        return said.names_time or any(each.stands_apart and each.said(now).times for each in later)
    if _is_of_work(clause):
        return False
    return bool(said.delay_seconds and clause.closes) or bool(said.times and said.names_days)


def _refuse_unread(clause: Clause) -> None:
    text = clause.text
    if after := _UNREAD_AFTER.match(text, clause.end):
        if "holiday" in text[clause.end : after.end() + 20]:
            raise Unclear("Leave out the holidays here, and choose a holiday calendar instead.")
        words = " ".join(text[clause.end : clause.end + 60].strip(" ,(").split()[:4])
        raise Unclear(f"“{words}” could not be read as part of the schedule.")
    if before := _UNREAD_BEFORE.search(text, max(clause.start - 30, 0), clause.start):
        words = text[before.start() : clause.end]
        raise Unclear(f"“{words}” could not be read as a schedule.")


def _without(text: str, start: int, end: int) -> str:
    before, after = text[:start].rstrip(" \t,;:(-\u2013\u2014"), text[end:]
    if "(" in text[len(before) : end]:
        after = after.removeprefix(")")
    if not before.strip():
        rest = re.sub(r"^[\s,;:.\u2013\u2014-]*(?:(?:and|then|to) )?", "", after)
        first_word = re.match(r"[a-z]+(?=[\s,]|$)", rest)
        return rest[0].upper() + rest[1:] if first_word else rest
    if before.endswith((".", "!", "?", "\n")):
        after = re.sub(r"^[,.:]+", "", after)
    return (
        before + (after.removeprefix(",") if "," in text[len(before) : start] else after)
    ).strip()
