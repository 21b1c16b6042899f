"""Options that several commands take, and how what is typed for them is read."""

import json
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from rota_cli.client import Object, api
from rota_cli.failure import Failure
from rota_cli.output import plain

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
LARGEST_FILE_BYTES = 32 * 2**20


def names_of(noun: str) -> Callable[[str], list[str]]:
    """Shell completion of a noun's names."""

    def complete(incomplete: str) -> list[str]:
        try:
            found = api().items(f"/v1/{noun}s", limit=1000)
        except Failure:
            return []
        return [each["name"] for each in found if each["name"].startswith(incomplete)]

    return complete


def name_argument(noun: str) -> Any:
    return typer.Argument(
        metavar="NAME", help=f"The {noun}'s name or ID.", autocompletion=names_of(noun)
    )


def name_option(noun: str, help: str) -> Any:
    return typer.Option(metavar="NAME", help=help, autocompletion=names_of(noun))


def seconds(text: str) -> int:
    found = re.fullmatch(r"(\d{1,9})\s*([smhdw])", text.strip().lower())
    if not found:
        raise Failure(f'"{text}" is not a length of time, such as 90s, 30m, 2h or 7d.')
    return int(found[1]) * _UNITS[found[2]]


def instant(text: str | None, *, ahead: bool = False) -> str | None:
    """Read a date, a date and time, a time today, or a length of time before now (or `ahead`)."""
    if text is None:
        return None
    typed = text.strip()
    if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", typed):
        hour, _, rest = typed.partition(":")
        typed = f"{datetime.now().astimezone():%F} {hour:0>2}:{rest}"
    try:
        if typed[-1:].lower() in _UNITS:
            moment = datetime.now(UTC) + timedelta(seconds=seconds(typed) * (1 if ahead else -1))
        else:
            moment = datetime.fromisoformat(typed).astimezone(UTC)
    except ValueError, OverflowError, Failure:
        raise Failure(
            f'"{text}" is not a time. Try 2h, 7d, 08:30, 2027-03-01 or "2027-03-01 08:30".'
        ) from None
    return moment.isoformat()


def read_text(path: Path) -> str:
    """A UTF-8 file's text, or standard input's for `-`."""
    try:
        # Standard input stays open, since commands go on to ask whether it is a terminal.
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            content = file.read(LARGEST_FILE_BYTES + 1)
        if len(content) > LARGEST_FILE_BYTES:
            raise Failure(f"{path} is larger than {LARGEST_FILE_BYTES >> 20} MiB.")
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise Failure(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Failure(f"{path}:{line}: this is not UTF-8. Save the file as UTF-8.") from error


def assigned(assignments: list[str] | None) -> Object:
    """Turn `start.filter=x` and `max_steps:=5` into nested fields."""
    fields: Object = {}
    for assignment in assignments or []:
        path, equals, text = assignment.partition("=")
        if not equals:
            raise Failure("--set takes FIELD=TEXT, FIELD:=JSON or FIELD@=FILE.")
        value: Any = text
        if path.endswith(":"):
            value = json_value(text, path[:-1])
        elif path.endswith("@"):
            value = read_text(Path(text)).rstrip("\n")
        for name in reversed(path.rstrip(":@").split(".")):
            value = {name: value}
        fields = merged(fields, value)
    return fields


def json_value(text: str, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Failure(f"{what} is not JSON: {error}") from error


def merged(base: Object, changes: Object) -> Object:
    return base | {
        name: merged(base[name], value)
        if isinstance(value, dict) and isinstance(base.get(name), dict)
        else value
        for name, value in changes.items()
    }


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise Failure(f"{question} Pass --yes to confirm, as there is no terminal to ask at.")
    typer.confirm(plain(question), abort=True, err=True)


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, help="Show at most this many.")]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="From when: 2h, 7d, 08:30 or 2027-03-01.")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Until when.")]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="FIELD=TEXT",
        help="Set any field of the API. Also FIELD:=JSON and FIELD@=FILE. May be repeated.",
    ),
]
RoutineName = Annotated[str, name_argument("routine")]
OfRoutine = Annotated[str | None, name_option("routine", "Only this routine's.")]
Id = Annotated[str, typer.Argument(metavar="ID")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...")]
