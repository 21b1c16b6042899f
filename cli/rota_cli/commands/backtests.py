"""rota routines backtest"""

from typing import Annotated

import typer

from rota_cli import output
from rota_cli.client import Object, api, path_of
from rota_cli.following import poll
from rota_cli.options import AsJson, RoutineName


def backtest(
    name: RoutineName,
    last: Annotated[int | None, typer.Option(help="How many of its last runs.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the draft dry on the last triggers, and compare."""
    path = path_of("routine", api().find("routine", name)["id"], "backtests")
    started = api().post(path, last=last)
    output.note(f"Trying {len(started['runs'])} of its runs again, dry.")

    def finished() -> Object | None:
        report: Object = api().get(f"{path}/{started['id']}")
        return report if report["status"] == "finished" else None

    report = poll(finished)
    if as_json:
        output.say(output.to_json(report))
        return
    for pair in report["runs"]:
        output.say()
        output.details({"Before": _told(pair["old"]), "Draft": _told(pair["new"])})


def _told(side: Object | None) -> str:
    if side is None:
        return "No longer in the history."
    status = output.with_reason(side["status"], side["reason"])
    lines = [f"{side['run_id']}  {status}  {output.dollars(side['cost_usd'])}"]
    for label, calls in (("->", side["actions"]), ("no recording:", side["unrecorded_reads"])):
        lines += [f"{label} {c['tool']} {output.to_json(c['arguments'], None)}" for c in calls]
    return "\n".join(filter(None, [*lines, side["result"] or side["message"]]))
