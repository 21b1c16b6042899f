"""rota routines edit"""

import shlex
from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import Object, api, given, path_of
from rota_cli.commands.routine_fields import (
    Agent,
    Model,
    Name,
    Schedule,
    Skill,
    Zone,
    preview_of,
)
from rota_cli.failure import Failure
from rota_cli.options import AsJson, RoutineName, Set


def edit(
    routine_name: RoutineName,
    name: Name = None,
    instruction: Annotated[str | None, typer.Option(help="What to do.")] = None,
    agent: Agent = None,
    schedule: Schedule = None,
    timezone: Zone = None,
    skill: Skill = None,
    model: Model = None,
    draft: Annotated[
        bool, typer.Option("--draft", help="Keep the change beside the live version.")
    ] = False,
    set_: Set = None,
    as_json: AsJson = False,
) -> None:
    """Change a routine, from now on."""
    routine = api().find("routine", routine_name)
    drafted = (routine.get("draft") or {}) if draft else {}
    start = drafted.get("start") or routine["start"]
    named = {"agent_id": api().id_of("agent", agent), "skill_id": api().id_of("skill", skill)}
    changes = given({"name": name, "instruction": instruction, "model": model, **named})
    if schedule or timezone:
        changes["start"] = _rescheduled(start, schedule, timezone)
    extra = options.assigned(set_)
    # The API replaces these two whole, and --set names one field inside them.
    whole = {"start": start, "expect": drafted.get("expect", routine.get("expect"))}
    changes = options.merged({k: v for k, v in whole.items() if k in extra} | changes, extra)
    if not changes:
        raise Failure("Nothing to change. `rota routines edit --help` lists what can be.")
    if draft:
        path = path_of("routine", routine["id"], "draft")
        routine = api().request("PUT", path, body=drafted | changes)
        told = (
            f"Kept a draft. To make it live: rota routines apply-draft {shlex.quote(routine_name)}"
        )
    else:
        body = changes | {"version": routine["version"]}
        routine = api().request("PATCH", path_of("routine", routine["id"]), body=body)
        told = f"Changed {routine['name']}. {routine['description']}"
    output.answer(routine, as_json, told)


def _rescheduled(start: Object, typed: str | None, timezone: str | None) -> Object:
    if start["kind"] != "schedule":
        raise Failure(f"A routine's kind never changes, and this one's is {start['kind']}.")
    old = start["schedule"]
    zone = timezone or old["timezone"]
    if not typed:
        return start | {"schedule": old | {"timezone": zone}}
    new = given(preview_of(typed, zone)["schedule"])
    kept = (
        {} if new["kind"] == "once" else {name: old.get(name) for name in ("ends_at", "holidays")}
    )
    return start | {"schedule": given(kept) | new}
