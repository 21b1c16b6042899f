"""A run's journal as the agent loop reads and writes it. `rota.transcripts` lists the entries."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from rota.runs import Entry, Usage
from rota.runs.journal import NO_USAGE
from rota.text import storable_json
from rota_runner.journal import Journal

# An entry's data, with its `kind` and `position`.
Step = dict[str, Any]


def steps_in(entries: Sequence[Entry]) -> list[Step]:
    return [from_json(data) | {"kind": kind, "position": at} for at, kind, data in entries]


class Record:
    def __init__(self, journal: Journal, entries: Sequence[Entry], usage: Usage) -> None:
        self._journal = journal
        self.steps = steps_in(entries)
        self.usage = usage

    def note(self, kind: str, usage: Usage = NO_USAGE, /, **data: Any) -> Step:
        """The step is read back from its bytes, so a run acts just as it would after a crash."""
        encoded = storable_json({key: value for key, value in data.items() if value is not None})
        [step] = steps_in([Entry(len(self.steps), kind, encoded)])
        self._journal.note(kind, encoded, usage)
        self.steps.append(step)
        self.usage = self.usage.plus(usage)
        return step

    def all(self, kind: str) -> list[Step]:
        return [step for step in self.steps if step["kind"] == kind]

    def last(self, kind: str) -> Step | None:
        return next((step for step in reversed(self.steps) if step["kind"] == kind), None)

    def of_call(self, key: str) -> list[Step]:
        return [step for step in self.steps if step.get("call") == key]

    @property
    def has_read_outside(self) -> bool:
        return self.last("outside") is not None

    def note_outside(self) -> None:
        if not self.has_read_outside:
            self.note("outside", text="From here on, the run has read outside content.")
