"""rota triggers"""

from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import api, path_of
from rota_cli.groups import group
from rota_cli.options import AsJson, Id, Ids, Limit, OfRoutine, Since, Until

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
def replay(trigger_ids: Ids, as_json: AsJson = False) -> None:
    """Run triggers again, each as a new trigger linked to the old."""
    for trigger_id in trigger_ids:
        new = api().post(path_of("trigger", trigger_id, "replay"))
        verdict = output.with_reason(new["verdict"], new["reason"])
        output.answer(new, as_json, f"Replayed {trigger_id} as {new['id']}: {verdict}.")
