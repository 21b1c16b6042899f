"""The JetStream streams, and the subjects that each one holds."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class Stream:
    name: str
    subjects: tuple[str, ...]
    keeps: timedelta


TRIGGERS = Stream("ROTA_TRIGGERS", ("rota.trigger.>",), timedelta(hours=1))
EVENTS = Stream(
    "ROTA_EVENTS",
    ("rota.run.>", "rota.approval.>", "rota.routine.>", "rota.connection.>"),
    timedelta(days=7),
)
WORK = Stream("ROTA_WORK", ("rota.work.>",), timedelta(hours=1))

STREAMS = (TRIGGERS, EVENTS, WORK)
