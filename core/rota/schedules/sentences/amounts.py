"""Amounts of time, such as "2 hours" or "half an hour"."""

import re

from rota.schedules.sentences import vocabulary as v
from rota.schedules.sentences.said import Unclear
from rota.schedules.sentences.vocabulary import NUMBER

_UNITS = {
    "s": "second", "sec": "second", "m": "minute", "min": "minute", "h": "hour", "hr": "hour",
    "d": "day",
    **{unit: unit for unit in ("second", "minute", "hour", "day", "week", "month", "year")},
    "fortnight": "fortnight", "quarter": "quarter",
}  # fmt: skip
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_UNIT = v.any_of(_UNITS)
LONG_UNIT = v.any_of(unit for unit in _UNITS if len(unit) > 1)
SPAN = (
    r"(?:(?:half(?: an|-| a)? ?hour|(?:a )?quarter(?: of an |-| )hour)"
    rf"|(?:{NUMBER} )?(?:hour and a half|and a half hours)"
    rf"|{NUMBER} ?(?:hours?|hrs?|h) ?(?:and )?{NUMBER} ?(?:minutes?|mins?|m)"
    rf"|[0-9]{{1,3}}\.[0-9]{{1,2}} ?(?:hours?|hrs?|h)|{NUMBER}[ -]?{_UNIT}s?)"
)


def span(text: str) -> tuple[int, str]:
    """The number and the unit of what `SPAN` or `LONG_UNIT` matched."""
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
