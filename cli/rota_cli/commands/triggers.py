"""rota triggers"""

from collections import Counter
from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import Object, api, given, path_of
from rota_cli.commands.several import each_of
from rota_cli.failure import Failure
from rota_cli.groups import group
from rota_cli.options import AsJson, Id, Limit, OfRoutine, Since, Until, Yes

app = group("triggers", "Every due time, call and email, with its verdict.")


@app.command("list")
def list_(
    routine: OfRoutine = None,
    verdict: Annotated[
        str | None, typer.Option(help="accepted, duplicate, filtered or refused.")
    ] = None,
    key: Annotated[str | None, typer.Option(help="A delivery ID or Message-ID.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 30,
    as_json: AsJson = False,
) -> None:
    """List triggers, the newest first."""
    triggers = api().items(
        "/v1/triggers",
        limit,
        routine_id=api().id_of("routine", routine),
        verdict=verdict,
        key=key,
        since=options.instant(since),
        until=options.instant(until),
    )
    columns: output.Columns = {
        "ID": lambda trigger: trigger["id"],
        "Routine": lambda trigger: trigger["routine_name"],
        "Kind": lambda trigger: trigger["kind"],
        "Verdict": lambda trigger: output.with_reason(trigger["verdict"], trigger["reason"]),
        "Count": lambda trigger: trigger["count"],
        "When": lambda trigger: output.moment(trigger["occurred_at"]),
        "Key": lambda trigger: trigger["key"],
    }
    output.listing(triggers, as_json, columns, "No triggers.")


@app.command()
def show(trigger_id: Id, as_json: AsJson = False) -> None:
    """Show a trigger and its input."""
    output.everything(api().by_id("trigger", trigger_id), as_json)


@app.command()
def replay(
    trigger_ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    routine: Annotated[
        str | None, options.name_option("routine", "Instead of IDs: this routine's triggers.")
    ] = None,
    verdict: Annotated[str | None, typer.Option(help="Only those with this verdict.")] = None,
    run_status: Annotated[str | None, typer.Option(help="Only those whose run ended so.")] = None,
    since: Since = None,
    until: Until = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Run triggers again, each as a new trigger linked to the old."""
    period = {"since": options.instant(since), "until": options.instant(until)}
    chosen = given({"verdict": verdict, "run_status": run_status, **period})
    if bool(trigger_ids) == bool(routine) or bool(routine) != bool(chosen):
        raise Failure("Give IDs, or else --routine with --verdict, --run-status or --since.")
    if routine:
        options.confirm(f"Run each matching trigger of {routine} again?", yes)
        _replay_many(api().find("routine", routine)["id"], chosen, as_json)
    else:
        each_of(
            trigger_ids or [],
            lambda each: api().post(path_of("trigger", each, "replay")),
            lambda new: f"Replayed {new['original_id']} as {new['id']}.",
            as_json,
        )


def _replay_many(routine_id: str, chosen: Object, as_json: bool) -> None:
    path, cursor = path_of("routine", routine_id, "replays"), None
    made: list[str] = []
    left_out: Counter[str] = Counter()
    try:
        while True:
            batch = api().post(path, cursor=cursor, **chosen)
            made += batch["trigger_ids"]
            left_out.update(batch["left_out"])
            if not (cursor := batch["next_cursor"]):
                return
    finally:  # Also when the queue fills: what was replayed until then will run.
        rest = f" Left out: {output.to_json(left_out, None)}." if left_out else ""
        told = f"Replayed {len(made)}.{rest}"
        output.answer({"trigger_ids": made, "left_out": left_out}, as_json, told)
