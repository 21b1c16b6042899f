"""Plain English to a schedule and an instruction."""

from dataclasses import dataclass
from datetime import datetime

from rota.schedules.kinds import Schedule


@dataclass(frozen=True)
class Reading:
    schedule: Schedule | None
    instruction: str
    note: str | None = None


def read_sentence(text: str, zone: str, now: datetime) -> Reading:
    return Reading(None, text.strip())
