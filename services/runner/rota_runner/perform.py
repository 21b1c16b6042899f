"""Handing a claimed run to its kind of agent."""

from typing import Any

from pydantic_core import from_json, to_json

from rota.agents import ECHO
from rota.runs import Ending
from rota.tools.importing import imported
from rota_runner.work import Waiting, Work


async def perform(work: Work) -> Ending | Waiting:
    run = work.run
    routine = run.plan.routine
    if run.kind == "approval":
        return await _by("approved", work)
    if routine and getattr(routine.start, "only_if_changed", None):
        skipped: Ending | None = await (await _module("watching")).check(work)
        if skipped:
            return skipped
    if "replays" in run.options:
        await (await _module("attempt")).take_triggers(work, run.options["replays"])
    if run.model == ECHO:
        return echo(work)
    return await _by("endpoint" if run.plan.agent.endpoint else "loop", work)


def echo(work: Work) -> Ending:
    """No AI: the result is the instruction and the input."""
    routine = work.run.plan.routine
    inputs = [trigger.input.decode() for trigger in work.run.triggers if trigger.input]
    result = (
        "\n\n".join([routine.instruction, *inputs]) if routine else from_json(inputs[0])["text"]
    )
    work.journal.note("echo", to_json({"text": result}))
    if routine and routine.expect.tools:
        message = f"It was expected to call {routine.expect.tools[0]}, but echo calls no tools."
        return Ending("failed", "expectation_unmet", message, result)
    return Ending("succeeded", result=result)


async def _by(name: str, work: Work) -> Ending | Waiting:
    outcome: Ending | Waiting = await (await _module(name)).perform(work)
    return outcome


async def _module(name: str) -> Any:
    """Imported on first use, so that a runner with no such work stays small."""
    return await imported(f"rota_runner.agents.{name}")
