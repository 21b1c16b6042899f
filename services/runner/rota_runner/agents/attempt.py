"""One runner's go at a run: what it knows of the run, and how much time it has."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pydantic_core import from_json

from rota.routines import RoutineConfig
from rota.runs import EVENT_KINDS, Ending, journal
from rota.tools import ToolTrouble
from rota_runner.agents.kit import Kit, kit_of
from rota_runner.agents.record import Record, Step, steps_in
from rota_runner.work import Trigger, Waiting, Work

# A write that the time limit cut off is asked about, and the answer must be of some use.
SECONDS_AFTER_DOUBT = 60

_TRIGGERS = """
    SELECT t.id, t.kind, t.key, t.occurred_at, t.due_at, t.original_id, b.input
    FROM runs r, unnest(r.trigger_ids) WITH ORDINALITY AS each(id, number)
    JOIN triggers t ON t.id = each.id LEFT JOIN bodies b ON b.trigger_id = t.id
    WHERE r.id = %(id)s ORDER BY each.number
"""


class Allowance(NamedTuple):
    """A run's limits. A chat has those of a routine that sets none."""

    max_run_seconds: int
    max_steps: int
    max_tokens: int
    max_cost_usd: float | None

    @classmethod
    def of(cls, routine: RoutineConfig | None) -> Allowance:
        usual = RoutineConfig.model_fields
        return cls(*(getattr(routine, name, usual[name].default) for name in cls._fields))


class Halt(Exception):
    """The run ends, or waits for a person, from wherever it is."""

    def __init__(self, outcome: Ending | Waiting) -> None:
        self.outcome = outcome


@dataclass
class Attempt:
    work: Work
    kit: Kit
    record: Record
    # In a backtest, the results of the run that is replayed.
    recorded: list[Step] | None = None
    # What a person told the run, besides its instruction: memories and earlier chat messages.
    also_trusted: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.run, self.journal = self.work.run, self.work.journal
        self.service, self.routine = self.work.service, self.run.plan.routine
        self.allowance = Allowance.of(self.routine)
        self.start_clock()

    def start_clock(self) -> None:
        limit = self.allowance.max_run_seconds
        left = limit - self.run.seconds_used
        if (asked := self.record.last("asked")) and asked["why"] == "unconfirmed":
            left = max(left, min(limit, SECONDS_AFTER_DOUBT))
        self.deadline = asyncio.get_running_loop().time() + left

    @property
    def seconds_left(self) -> float:
        return self.deadline - asyncio.get_running_loop().time()

    def check_time(self) -> None:
        if self.seconds_left <= 0:
            raise TimeoutError

    def in_time(self) -> asyncio.Timeout:
        self.check_time()
        return asyncio.timeout_at(self.deadline)

    @cached_property
    def inputs(self) -> dict[str, str]:
        """JSON by trigger ID. A call's is never parsed here: it may be valid and still too deep."""
        return {each.id: each.input.decode() for each in self.run.triggers if each.input}

    @cached_property
    def said(self) -> dict[str, str]:
        """A chat message's `text` and `message_id`."""
        return dict(json.loads(next(iter(self.inputs.values()), "{}")))

    @cached_property
    def instruction(self) -> str:
        return self.routine.instruction if self.routine else self.said.get("text", "")

    @property
    def start_kind(self) -> str:
        """Run now on a webhook routine is still a webhook routine's run."""
        return self.routine.start.kind if self.routine else "chat"

    @property
    def is_from_outside(self) -> bool:
        return self.start_kind in EVENT_KINDS

    @property
    def waits(self) -> bool:
        return self.routine is not None and self.routine.approval_mode == "wait"

    @property
    def hops(self) -> int:
        return self.run.hops + 1

    @property
    def instructions(self) -> list[str]:
        """Everything that a member wrote for this run to follow."""
        skill = self.run.plan.skill
        return [
            self.instruction,
            self.run.plan.agent.instructions,
            skill.instructions if skill else "",
        ]

    def outside_texts(self) -> list[str]:
        texts = list(self.inputs.values()) if self.routine else []
        return texts + [step["text"] for step in self.record.steps if step.get("outside")]


async def attempted(
    work: Work, go: Callable[[Attempt], Awaitable[Ending | Waiting]]
) -> Ending | Waiting:
    run = work.run
    # `only_if_changed` may have noted an entry already.
    entries = [*await work.journal.read(), *work.journal.unsaved().entries]
    attempt = Attempt(work, kit_of(work.service), Record(work.journal, entries, run.usage))
    if "replays" in run.options:
        async with work.service.db.begin() as tx:
            replayed = await journal.read(tx, run.options["replays"])
        steps = steps_in(replayed)
        attempt.recorded = [step for step in steps if step["kind"] == "result"]
        if steps and steps[0]["kind"] == "watched" and not entries:
            attempt.record.note("watched", **from_json(replayed[0].data))
    try:
        return await go(attempt)
    except Halt as halt:
        return halt.outcome
    except ToolTrouble as trouble:
        return Ending("failed", "tool_error", str(trouble))
    except TimeoutError:
        message = (
            f"It did not finish within its {attempt.allowance.max_run_seconds} seconds. "
            "Give it less to do, or raise max_run_seconds."
        )
        return Ending("failed", "timed_out", message)
    finally:
        attempt.kit.tools.release((run.id, run.attempt))


async def take_triggers(work: Work, run_id: str) -> None:
    """A backtest and an approved call act on what started another run."""
    work.run.triggers = [Trigger(*row) for row in await work.service.db.rows(_TRIGGERS, id=run_id)]
