"""rota runs"""

from datetime import datetime
from typing import Annotated

import typer

from rota_cli import following, options, output, transcripts
from rota_cli.client import Object, api, path_of
from rota_cli.groups import group
from rota_cli.options import AsJson, Id, Limit, OfRoutine, Since, Until

app = group("runs", "What the agents did: list, read, follow and stop runs.")


@app.command("list")
def list_(
    routine: OfRoutine = None,
    status: Annotated[str | None, typer.Option(help="Such as running or failed.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 30,
    as_json: AsJson = False,
) -> None:
    """List runs, the newest first."""
    runs = api().items(
        "/v1/runs",
        limit,
        routine_id=api().id_of("routine", routine),
        status=status,
        since=options.instant(since),
        until=options.instant(until),
    )
    columns: output.Columns = {
        "ID": lambda run: run["id"],
        "Routine": lambda run: run["routine_name"],
        "Status": _status,
        "Planned": lambda run: output.moment(run["planned_at"]),
        "Took": _took,
        "Cost": lambda run: run["started_at"] and output.dollars(run["cost_usd"]),
    }
    output.listing(runs, as_json, columns, "No runs.")


def _status(run: Object) -> str:
    return output.with_reason(run["status"], run["reason"]) + (" [dry]" if run["dry_run"] else "")


def _took(run: Object) -> str | None:
    if not (run["started_at"] and run["finished_at"]):
        return None
    start, finish = (datetime.fromisoformat(run[name]) for name in ("started_at", "finished_at"))
    seconds = (finish - start).total_seconds()
    return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m{int(seconds % 60):02}s"


@app.command()
def show(run_id: Id, as_json: AsJson = False) -> None:
    """Show a run and its result."""
    run = api().by_id("run", run_id)
    if as_json:
        output.say(output.to_json(run))
        return
    deliveries = [f"{d['to']}: {d['status']} {d['message'] or ''}" for d in run["deliveries"]]
    output.details(
        {
            "Routine": run["routine_name"],
            "Status": _status(run),
            "Message": run["message"],
            "Planned": output.moment(run["planned_at"]),
            "Started": output.moment(run["started_at"]),
            "Took": _took(run),
            "Model": "echo (no AI)" if run["model"] == "echo" else run["model"],
            "Tokens": f"{run['input_tokens']} in, {run['output_tokens']} out",
            "Cost": output.dollars(run["cost_usd"]),
            "Triggers": "\n".join(run["trigger_ids"]),
            "Approvals": "\n".join(run["approval_ids"]),
            "Deliveries": "\n".join(deliveries),
        }
    )
    if run["result"]:
        output.say(f"\n{run['result']}")


@app.command()
def transcript(run_id: Id, as_json: AsJson = False) -> None:
    """Show each step of a run."""
    entries = transcripts.read(run_id)
    text = "\n\n".join(map(transcripts.in_full, entries))
    output.answer(entries, as_json, text or "The run has taken no step.")


@app.command()
def follow(run_id: Id, as_json: AsJson = False) -> None:
    """Follow a run to its end. Exits with 1 unless it succeeds."""
    following.follow_run(run_id, as_json)


@app.command()
def stop(run_id: Id, as_json: AsJson = False) -> None:
    """Stop a run."""
    run = api().post(path_of("run", run_id, "stop"))
    told = "is being stopped" if run["status"] == "running" else f"is {_status(run)}"
    output.answer(run, as_json, f"Run {run['id']} {told}.")
