"""rota routines"""

from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import Object, api, path_of
from rota_cli.commands import backtests, creating, editing, routine_fields
from rota_cli.failure import Failure
from rota_cli.groups import group
from rota_cli.options import AsJson, Limit, RoutineName, Yes

app = group("routines", "Standing orders: list, create, edit, pause and delete them.")


@app.command("list")
def list_(
    state: Annotated[str | None, typer.Option(help="draft, active, paused or ended.")] = None,
    limit: Limit = 200,
    as_json: AsJson = False,
) -> None:
    """List routines, the newest first."""
    columns: output.Columns = {
        "Name": lambda routine: routine["name"],
        "State": lambda routine: output.with_reason(routine["state"], routine["paused_reason"]),
        "Starts": lambda routine: routine["description"],
        "Next run": lambda routine: output.moment(routine["next_run_at"]),
        "Agent": lambda routine: routine["agent_name"],
    }
    empty = 'No routines. Try: rota routines create "Every weekday at 8am, plan my day"'
    output.listing(api().items("/v1/routines", limit, state=state), as_json, columns, empty)


@app.command()
def show(name: RoutineName, as_json: AsJson = False) -> None:
    """Show a routine."""
    routine = api().find("routine", name)
    if as_json:
        output.say(output.to_json(routine))
    else:
        routine_fields.describe(routine)


app.command()(creating.create)
app.command()(editing.edit)
app.command()(backtests.backtest)


def _act(name: str, action: str) -> Object:
    acted: Object = api().post(path_of("routine", api().find("routine", name)["id"], action))
    return acted


@app.command()
def pause(name: RoutineName, as_json: AsJson = False) -> None:
    """Pause a routine. A run that has started finishes."""
    routine = _act(name, "pause")
    output.answer(routine, as_json, f"Paused {routine['name']}.")


@app.command()
def resume(
    name: Annotated[str | None, options.name_argument("routine")] = None,
    idle: Annotated[
        bool, typer.Option("--all-idle", help="All that were paused as the account was idle.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Resume a paused routine, or activate a draft."""
    if bool(name) == idle:
        raise Failure("Name one routine, or pass --all-idle.")
    if not name:
        done = api().post("/v1/routines/resume-all")
        left = [f"{each['name']} stays paused. {each['message']}" for each in done["left_paused"]]
        output.answer(done, as_json, "\n".join([f"Resumed {len(done['resumed'])}.", *left]))
        return
    routine = _act(name, "resume")
    next_run = output.moment(routine["next_run_at"])
    when = f" It next runs at {next_run}." if next_run else ""
    output.answer(routine, as_json, f"{routine['name']} is {routine['state']}.{when}")


@app.command()
def stop(name: RoutineName, as_json: AsJson = False) -> None:
    """End a loop for good."""
    routine = _act(name, "stop")
    output.answer(routine, as_json, f"Stopped {routine['name']}.")


@app.command()
def url(name: RoutineName) -> None:
    """Print a routine's webhook URL, and nothing else."""
    routine = api().find("routine", name)
    if routine["start"]["kind"] != "webhook":
        raise Failure(f"{routine['name']} is not started by a webhook.")
    if not routine.get("webhook_url"):
        raise Failure("Only the routine's creator and admins see its URL.")
    output.say(routine["webhook_url"])


@app.command()
def reset_url(name: RoutineName, yes: Yes = False, as_json: AsJson = False) -> None:
    """Give a webhook routine a new URL."""
    options.confirm("The old URL will stop working at once. Go on?", yes)
    routine = _act(name, "reset-url")
    output.answer(routine, as_json, routine["webhook_url"])


@app.command()
def take_over(name: RoutineName, as_json: AsJson = False) -> None:
    """Make a teammate's routine yours. For admins."""
    routine = _act(name, "take-over")
    output.answer(routine, as_json, f"{routine['name']} is yours.")


@app.command()
def apply_draft(name: RoutineName, as_json: AsJson = False) -> None:
    """Make the changes kept by `edit --draft` live."""
    routine = _act(name, "draft/apply")
    output.answer(routine, as_json, f"{routine['name']} is now at version {routine['version']}.")


@app.command()
def discard_draft(name: RoutineName) -> None:
    """Drop the changes kept by `edit --draft`."""
    routine = api().find("routine", name)
    api().request("DELETE", path_of("routine", routine["id"], "draft"))
    output.say(f"Discarded the draft of {routine['name']}.")


@app.command()
def delete(
    name: RoutineName,
    purge: Annotated[bool, typer.Option("--purge", help="Remove its history too.")] = False,
    yes: Yes = False,
) -> None:
    """Delete a routine, and stop its runs."""
    routine = api().find("routine", name)
    options.confirm(f"Delete {routine['name']}{' and its history' if purge else ''}?", yes)
    api().request("DELETE", path_of("routine", routine["id"]), query={"purge": purge or None})
    output.say(f"Deleted {routine['name']}.")
