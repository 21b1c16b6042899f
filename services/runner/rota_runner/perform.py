"""Handing a claimed run to its kind of agent."""

from pydantic_core import to_json

from rota.agents import ECHO
from rota.runs import Ending
from rota_runner.work import Waiting, Work


async def perform(work: Work) -> Ending | Waiting:
    if work.run.model == ECHO:
        return echo(work)
    return Ending("failed", "model_error", f"The model {work.run.model} is not known.")


def echo(work: Work) -> Ending:
    """No AI: the result is the instruction and the input."""
    routine = work.run.plan.routine
    inputs = [trigger.input.decode() for trigger in work.run.triggers if trigger.input]
    result = "\n\n".join([routine.instruction, *inputs] if routine else inputs)
    work.journal.note("echo", to_json({"text": result}))
    return Ending("succeeded", result=result)
