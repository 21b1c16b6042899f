"""rota routines create: from a sentence and flags to a routine."""

from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import Object, Refusal, api, given, path_of
from rota_cli.commands.routine_fields import (
    Agent,
    Model,
    Name,
    Schedule,
    Skill,
    Zone,
    agent_id,
    announce,
    preview_of,
)
from rota_cli.failure import Failure
from rota_cli.following import follow_trigger
from rota_cli.options import AsJson, Set, name_option

# A routine's name may have 80 characters, but a made-up one should fit in a table.
NAME_LENGTH = 40


def create(
    sentence: Annotated[
        str, typer.Argument(help='Such as "Every weekday at 8am, plan my day"; or the instruction.')
    ],
    name: Name = None,
    agent: Agent = None,
    schedule: Schedule = None,
    timezone: Zone = None,
    webhook: Annotated[bool, typer.Option("--webhook", help="Run on a call to a URL.")] = False,
    inbox: Annotated[str | None, name_option("connection", "Run on mail in this inbox.")] = None,
    loop: Annotated[
        str | None, typer.Option(metavar="EVERY", help="Repeat until done, as in --loop 30m.")
    ] = None,
    skill: Skill = None,
    model: Model = None,
    draft: Annotated[bool, typer.Option("--draft", help="Do not activate it yet.")] = False,
    run: Annotated[bool, typer.Option("--run", help="Also run it now, and follow it.")] = False,
    set_: Set = None,
    as_json: AsJson = False,
) -> None:
    """Make a routine from a sentence, or from an instruction and flags."""
    if sum(map(bool, (schedule, webhook, inbox, loop))) > 1:
        raise Failure("Choose one of --schedule, --webhook, --inbox and --loop.")
    extra, instruction = options.assigned(set_), sentence
    start: Object
    if webhook:
        start = {"kind": "webhook"}
    elif inbox:
        start = {"kind": "email", "connection_id": api().id_of("connection", inbox)}
    elif loop:
        start = {"kind": "loop", "every_seconds": options.seconds(loop)}
    elif schedule:
        start = {"kind": "schedule", "schedule": preview_of(schedule, timezone)["schedule"]}
    elif isinstance(extra.get("start"), dict) and "kind" in extra["start"]:
        start = {}
    else:
        read = api().post("/v1/schedules/preview", text=sentence, timezone=timezone)
        if not read["schedule"]:
            raise Failure(
                f"{read.get('note') or 'That sentence does not say when to run.'} Start it with a "
                'time, such as "Every Monday at 9am", or add --schedule, --webhook, --inbox or '
                "--loop."
            )
        start, instruction = {"kind": "schedule", "schedule": read["schedule"]}, read["instruction"]
        if read.get("note"):
            output.note(read["note"])
    fields = {
        "name": name,
        "instruction": instruction,
        "agent_id": extra.get("agent_id") or agent_id(agent),
        "start": start,
        "skill_id": api().id_of("skill", skill),
        "model": model,
        "state": "draft" if draft else None,
    }
    routine = _create(options.merged(given(fields), extra))
    if run and as_json:
        output.note(f"Created {routine['name']}.")  # The one document is the run, which names it.
    else:
        announce(routine, as_json)
    if run:
        output.note("")
        follow_trigger(api().post(path_of("routine", routine["id"], "run")), as_json)


def _create(fields: Object) -> Object:
    """A routine that was given no name is named after its instruction, and numbered if need be."""
    from textwrap import shorten

    words = str(fields["instruction"]).strip().partition("\n")[0].rstrip(".")
    stem = shorten(words, NAME_LENGTH, placeholder="") or words[:NAME_LENGTH] or "Routine"
    name, number = stem[0].upper() + stem[1:], 1
    while True:
        try:
            numbered = name if number == 1 else f"{name} {number}"
            created: Object = api().request(
                "POST", "/v1/routines", body={"name": numbered} | fields
            )
            return created
        except Refusal as refusal:
            if refusal.code != "name_taken" or "name" in fields or "key" in fields:
                raise
            number += 1
