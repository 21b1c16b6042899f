"""What the commands that make and change routines share."""

import shlex
from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import Object, api
from rota_cli.failure import Failure
from rota_cli.options import name_option

Name = Annotated[str | None, typer.Option(help="What to call it.")]
Agent = Annotated[str | None, name_option("agent", "Who does the work.")]
Skill = Annotated[str | None, name_option("skill", "A skill to follow.")]
Model = Annotated[str | None, typer.Option(help="Instead of the agent's model.")]
Schedule = Annotated[
    str | None, typer.Option(help='When to run: "weekdays at 8:30", cron or an RRULE.')
]
Zone = Annotated[str | None, typer.Option(help="The schedule's zone, such as Europe/Paris.")]


def announce(routine: Object, as_json: bool) -> None:
    if as_json:
        output.say(output.to_json(routine))
        return
    output.say(f"Created {routine['name']}.\n")
    describe(routine)
    if url := routine.get("webhook_url"):
        sample = "-H 'Content-Type: application/json' -d '{\"hello\": \"world\"}'"
        output.say(f"\nTry it: curl {shlex.quote(url)} {sample}")


def agent_id(name: str | None) -> str:
    """The agent named, or else the oldest that the member may use."""
    if name:
        return str(api().find("agent", name)["id"])
    agents = [agent for agent in api().items("/v1/agents") if agent["may_use"]]
    if not agents:
        raise Failure("There is no agent that you may use. An admin can: rota agents create NAME")
    if len(agents) > 1:
        output.note(f"Using the oldest agent, {agents[-1]['name']}. --agent chooses another.")
    return str(agents[-1]["id"])


def preview_of(typed: str, timezone: str | None, **more: object) -> Object:
    """Preview cron, an RRULE, a schedule's JSON or plain English."""
    asked: Object = {"text": typed}
    if typed.lstrip().startswith("{"):
        asked = {"schedule": options.json_value(typed, "The schedule")}
    read: Object = api().post("/v1/schedules/preview", timezone=timezone, **asked, **more)
    if not read["schedule"]:
        note = read.get("note") or f'No time was found in "{typed}".'
        raise Failure(f'{note} Try "weekdays at 8:30", "0 8 * * 1-5" or an RRULE.')
    return read


def describe(routine: Object) -> None:
    start = routine["start"]
    output.details(
        {
            "Name": routine["name"],
            "State": output.with_reason(routine["state"], routine["paused_reason"]),
            "Starts": routine["description"],
            "Zone": start.get("schedule", {}).get("timezone"),
            "Next run": output.moment(routine["next_run_at"]),
            "URL": routine.get("webhook_url"),
            "Filter": start.get("filter"),
            "Last checked": output.moment(routine.get("last_checked_at")),
            "Agent": routine["agent_name"],
            "Model": routine.get("model"),
            "Instruction": routine["instruction"],
            "Draft": routine.get("draft"),
            "ID": routine["id"],
        }
    )
