"""The words for numbers, days, dates and times: a pattern that finds each, and what it means."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

from rota.schedules.cron import MONTH_NAMES
from rota.schedules.kinds import DAYS
from rota.schedules.sentences.said import Time, Unclear
from rota.schedules.words import ORDINALS

_COUNTING = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: number for number, word in enumerate(_COUNTING.split(), 1)} | {
    "fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "forty-five": 45,
    "forty five": 45, "sixty": 60, "ninety": 90, "a": 1, "an": 1, "other": 2,
}  # fmt: skip
_ORDINALS = {word: number for number, word in enumerate(ORDINALS, 1)} | {
    "sixth": 6, "seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10, "fifteenth": 15,
    "twentieth": 20, "last": -1, "final": -1, "second to last": -2, "second-to-last": -2,
    "second last": -2, "penultimate": -2,
}  # fmt: skip
WORKING_DAYS = (0, 1, 2, 3, 4)


def any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


def list_of(item: str) -> str:
    # Bounded, so that no sentence makes the search quadratic.
    return rf"{item}(?:(?: ?, ?(?:and |& )?| and | ?[&+/] ?){item}){{0,30}}"


END = r"(?![\w']|[:./-]\w)"
EVERY = "(?:every|each)"
THROUGH = "(?: ?- ?| (?:to|through|thru|until|till?) )"
NUMBER = rf"(?:[0-9]{{1,6}}|{any_of(_NUMBERS)}\b)"
ORDINAL = rf"(?:[0-9]{{1,2}}(?:st|nd|rd|th)|{any_of(_ORDINALS)})\b"
DAY_NAME = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)\b"
)
WORKING_DAY = r"(?:week ?(?:day|night)|(?:work|working|business) ?day)s?\b"
DAY_SET = rf"(?:{DAY_NAME}(?:{THROUGH}{DAY_NAME})?|{WORKING_DAY}|weekends?\b|m-f\b)"
MONTH = any_of([name.lower()[:n] for name in MONTH_NAMES for n in (3, 9)] + ["sept"]) + r"\b"
_YEAR = r"(?:,? 2[01][0-9]{2}\b(?![:.][0-9]))?"
_DAY_NUMBER = rf"(?:{ORDINAL}|[0-9]{{1,2}}\b(?![:.][0-9]| ?[ap]\.?m\b))"
CALENDAR_DATE = (
    rf"(?:[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}|{MONTH}\.? (?:the )?{_DAY_NUMBER}{_YEAR}"
    rf"|(?:the )?{_DAY_NUMBER}\.? (?:of )?{MONTH}{_YEAR})"
)
NEAR_DATE = (
    rf"(?:today|tonight|(?:the )?day after tomorrow|tomorrow|(?:this coming|this|next) {DAY_NAME})"
)
DATE = rf"(?:(?:{DAY_NAME},? )?{CALENDAR_DATE}|{NEAR_DATE}|{DAY_NAME})"

_HOUR = rf"(?:[0-9]{{1,2}}|{any_of(_COUNTING.split())}\b)"
_HALF_OF_DAY = r"(?: ?[ap](?:\.m\.?|m\b)| in the (?:morning|afternoon|evening)\b)"
_BEFORE_HOUR = r"(?:(?:half|(?:a )?quarter) (?:past|after) |(?:a )?quarter to )"
_NAMED_TIME = r"(?:(?:12 )?(?:noon|midday|midnight)\b)"
# A time that cannot be taken for a plain number.
CLEAR_TIME = (
    rf"(?:{_NAMED_TIME}|{_BEFORE_HOUR}?{_HOUR}(?:[:.][0-9]{{2}})?(?: ?o'?clock)?{_HALF_OF_DAY}"
    rf"|[0-9]{{1,2}}(?::[0-9]{{2}}(?::00)?|h[0-9]{{2}})|{_HOUR} ?o'?clock"
    rf"|{_BEFORE_HOUR}{_HOUR}\b)"
)
TIME = (
    rf"(?:{CLEAR_TIME}|[0-9]{{3,4}}{_HALF_OF_DAY}|[0-2][0-9][0-5][05]\b"
    rf"|{_HOUR}(?:\.[0-9]{{2}}|h)?\b)"
)


def number(word: str) -> int:
    return _NUMBERS.get(word) or int(word)


def ordinals(text: str) -> list[int]:
    found = re.findall(rf"{ORDINAL}|[0-9]+", text)
    return [_ORDINALS.get(word) or int(word.rstrip("stndrh")) for word in found]


def weekdays(text: str) -> set[int]:
    days: set[int] = set()
    for item in re.findall(DAY_SET, text):
        if names := re.findall(DAY_NAME, item):
            first, last = (DAYS.index(name[:3]) for name in (names[0], names[-1]))
            days.update((first + n) % 7 for n in range((last - first) % 7 + 1))
        else:
            days.update((5, 6) if item.startswith("weekend") else WORKING_DAYS)
    return days


def months(text: str) -> list[int]:
    short = [name[:3].lower() for name in MONTH_NAMES]
    return [short.index(word[:3]) + 1 for word in re.findall(rf"\b{MONTH}", text)]


def time_of(text: str) -> Time:
    if re.fullmatch(_NAMED_TIME, text):
        return Time(0 if "night" in text else 12, 0, certain=True)
    before = re.match(_BEFORE_HOUR, text)
    rest = text[before.end() :] if before else text
    parts = re.match(r"([0-9]{1,2}?)[:.h]?([0-9]{2})(?![0-9])|([0-9]+|[a-z]+)", rest)
    assert parts
    hour_word = parts[1] or parts[3]
    hour, minute = number(hour_word), int(parts[2] or 0)
    rest = re.sub("in the (afternoon|evening)", "pm", rest.replace("in the morning", "am"))
    half = re.search(r"([ap])\.?m\.?$", rest)
    if (
        minute > 59
        or hour > 24
        or (hour == 24 and minute)
        or (half and hour > 12 and half[1] == "a")
    ):
        raise Unclear(f"“{text}” is not a time of day.")
    certain = bool(half or hour > 12 or hour_word.startswith("0") or re.search("[0-9]h", rest))
    if half:
        hour = hour % 12 + (12 if half[1] == "p" else 0)
    if before:
        shift = 30 if "half" in before[0] else -15 if before[0].endswith("to ") else 15
        hour, minute = divmod(hour * 60 + minute + shift, 60)
    return Time(hour % 24, minute, certain, has_minutes=bool(parts[2]))


def date_of(text: str, today: date) -> date:
    """The date that the words name. Without a year, it is the next such date."""
    if calendar_date := re.search(CALENDAR_DATE, text):
        day = _calendar_date(calendar_date[0], today)
        if (named := weekdays(text)) and day.weekday() not in named:
            raise Unclear(f"The weekday and the date in “{text}” do not agree.")
        return day
    if not (named := weekdays(text)):
        return today + timedelta(2 if "after" in text else 1 if "tomorrow" in text else 0)
    ahead = (named.pop() - today.weekday()) % 7
    if text.startswith("next"):
        ahead = ahead or 7
        if today.weekday() + ahead < 7:
            raise Unclear(f"“{text}” could be this week's or next week's. Give the date.")
    return today + timedelta(ahead)


def month_and_day(text: str) -> tuple[int, int]:
    return months(text)[0], ordinals(text)[0]


def _calendar_date(text: str, today: date) -> date:
    iso = re.fullmatch("([0-9]{4})-([0-9]{2})-([0-9]{2})", text)
    month, day = (int(iso[2]), int(iso[3])) if iso else month_and_day(text)
    stated = re.search("[0-9]{4}", text)
    # Eight years always hold a 29 February.
    for year in [int(stated[0])] if stated else range(today.year, today.year + 9):
        try:
            if (found := date(year, month, day)) >= today or stated:
                return found
        except ValueError:
            continue
    raise Unclear(f"“{text}” is not a date.")
