"""rota run, why and preview."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from rota_cli import options, output
from rota_cli.client import api, path_of
from rota_cli.commands.routine_fields import Zone, preview_of
from rota_cli.failure import Failure
from rota_cli.following import follow_trigger
from rota_cli.options import AsJson, RoutineName

app = typer.Typer()


@app.command()
def run(
    name: RoutineName,
    input_file: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="FILE", help="A webhook's body, JSON or text; - is standard input."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Record its writes without making them.")
    ] = False,
    follow: Annotated[bool, typer.Option(help="Wait for the result.")] = True,
    as_json: AsJson = False,
) -> None:
    """Run a routine now, and follow it. Exits with 1 unless it succeeds."""
    body = b'{"dry_run": %s' % (b"true" if dry_run else b"false")
    if input_file:
        body += b', "input": ' + _as_json(input_file).encode()
    path = path_of("routine", api().find("routine", name)["id"], "run")
    trigger = api().request("POST", path, body=body + b"}")
    if follow:
        follow_trigger(trigger, as_json)
    else:
        output.answer(trigger, as_json, trigger["id"])


def _as_json(path: Path) -> str:
    """JSON goes as it was written, which keeps long numbers exact."""
    text = options.read_text(path)
    is_json = path.suffix.lower() == ".json" or text.lstrip().startswith("{")
    try:
        value = options.json_value(text, str(path))
    except Failure:
        if is_json:
            raise
        value = None
    return text if is_json or isinstance(value, list) else output.to_json(text)


@app.command()
def why(
    name: RoutineName,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="A past moment: 2h, 08:30 or 2027-03-01.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Explain why a routine ran, or did not."""
    path = path_of("routine", api().find("routine", name)["id"], "why")
    answer = api().get(path, at=options.instant(at))
    output.answer(answer, as_json, "\n".join(answer["explanation"]))


@app.command()
def preview(
    schedule: Annotated[
        list[str], typer.Argument(help='"weekdays at 8:30", "0 8 * * 1-5", an RRULE or JSON.')
    ],
    timezone: Zone = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, max=200)] = 5,
    after: Annotated[
        str | None, typer.Option(metavar="TIME", help="Instead of now: 2027-03-01 or 30d.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Read a schedule back in words, with its next times."""
    from zoneinfo import ZoneInfo

    more: dict[str, Any] = {"count": count, "after": options.instant(after, ahead=True)}
    read = preview_of(" ".join(schedule), timezone, **more)
    zone = ZoneInfo(read["schedule"]["timezone"])
    times = [datetime.fromisoformat(each).astimezone(zone) for each in read["next"]]
    clock = "%H:%M:%S" if any(time.second for time in times) else "%H:%M"
    lines = [
        read["description"],
        *filter(None, [read.get("note")]),
        "",
        *(f"  {time:%a %d %b %Y  {clock} %Z}" for time in times),
        "",
        f"Zone: {zone.key}. Runs per week: {read['runs_per_week']:g}.",
    ]
    output.answer(read, as_json, "\n".join(lines))
