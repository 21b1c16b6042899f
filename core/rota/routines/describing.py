"""A routine's start, in words."""

from datetime import date, datetime
from functools import lru_cache
from typing import Any

from pydantic_core import from_json, to_json

from rota import schedules
from rota.schedules.words import every_seconds


def described(start: dict[str, Any], now: datetime) -> str:
    """From the stored start, which need not be valid any more."""
    try:
        match start["kind"]:
            case "schedule":
                return _in_words(to_json(start["schedule"]), now.date())
            case "loop":
                every = every_seconds(start["every_seconds"])
                return f"Repeats {every}, at most {start['max_runs']} times"
            case "email" if senders := start["senders"]:
                more = f" and {len(senders) - 3} more" if senders[3:] else ""
                return f"When an email arrives from {', '.join(senders[:3])}{more}"
            case "email":
                return "When an email arrives"
    except ValueError, LookupError, TypeError:
        return "Its settings can no longer be read"
    return "When its webhook is called"


@lru_cache(maxsize=2048)
def _in_words(schedule: bytes, _today: date) -> str:
    return schedules.describe(schedules.read_schedule(from_json(schedule)))
