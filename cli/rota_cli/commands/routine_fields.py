"""rota routines create and edit: from a sentence and flags to a routine's fields."""

import shlex
from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import Object, Refusal, api, given, path_of
from rota_cli.failure import Failure
from rota_cli.following import follow_trigger
from rota_cli.options import AsJson, RoutineName, Set, name_option

# A routine's name may have 80 characters, but a made-up one should fit in a table.
NAME_LENGTH = 40

Name = Annotated[str | None, typer.Option(help="What to call it.")]
Agent = Annotated[str | None, name_option("agent", "Who does the work.")]
Skill = Annotated[str | None, name_option("skill", "A skill to follow.")]
Model = Annotated[str | None, typer.Option(help="Instead of the agent's model.")]
Schedule = Annotated[
    str | None, typer.Option(help='When to run: "weekdays at 8:30", cron or an RRULE.')
]
Zone = Annotated[str | None, typer.Option(help="The schedule's zone, such as Europe/Paris.")]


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
    elif "kind" in extra.get("start", {}):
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
    announce(routine, as_json)
    if run:
        output.note("")
        follow_trigger(api().post(path_of("routine", routine["id"], "run")), as_json)


def announce(routine: Object, as_json: bool) -> None:
    if as_json:
        output.say(output.to_json(routine))
        return
    output.say(f"Created {routine['name']}.\n")
    describe(routine)
    if url := routine.get("webhook_url"):
        sample = "-H 'Content-Type: application/json' -d '{\"hello\": \"world\"}'"
        output.say(f"\nTry it: curl {shlex.quote(url)} {sample}")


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
    routine = api().by_id("routine", api().find("routine", routine_name)["id"])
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
