"""What the commands print. Users' text passes through `plain`, and is never read as markup."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import typer

# Control characters, which a terminal obeys; those that reorder text; and what UTF-8 cannot hold.
_UNSAFE = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_IN_TEXT = re.compile(rf"[\x00-\x08\x0b-\x1f{_UNSAFE}]")
_IN_QUOTES = re.compile(f"[{_UNSAFE}]")
LONGEST_CELL = 100

_COLOURS = {
    "green": "active accepted approved delivered succeeded ok create",
    "yellow": "paused waiting pending queued expired warn update",
    "red": "failed out_of_budget refused denied fail delete",
    "cyan": "running",
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words.split()}
_COLOURED_COLUMNS = {"State", "Status", "Verdict"}

Columns = Mapping[str, Callable[[dict[str, Any]], object]]


def plain(text: object) -> str:
    """Spell out whatever a terminal would obey, apart from line breaks and tabs."""
    return _IN_TEXT.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def say(text: object = "") -> None:
    print(plain(text), flush=True)


def note(text: object) -> None:
    """For the person, not for a pipe."""
    print(plain(text), file=sys.stderr, flush=True)


def say_in_colour(word: str, text: object) -> None:
    """Print in the colour that goes with a status."""
    typer.secho(plain(text), fg=_COLOUR_OF.get(word))


def to_json(value: Any, indent: int | None = 2) -> str:
    return escaped(json.dumps(value, indent=indent, ensure_ascii=False))


def escaped(document: str) -> str:
    """Escape what JSON and YAML leave as it is in a quoted string, but is not safe to show."""
    return _IN_QUOTES.sub(lambda found: f"\\u{ord(found[0]):04x}", document)


def answer(value: Any, as_json: bool, sentence: str) -> None:
    say(to_json(value) if as_json else sentence)


def listing(items: Sequence[dict[str, Any]], as_json: bool, columns: Columns, empty: str) -> None:
    if as_json:
        say(to_json(items))
    elif items:
        table(list(columns), ([cell(item) for cell in columns.values()] for item in items))
    else:
        note(empty)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """One line for each row. On a terminal long cells are cut to fit; a pipe gets them whole."""
    from rich.cells import cell_len, set_cell_size

    lines = [[heading.upper() for heading in headings], *([_cell(c) for c in r] for r in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if is_terminal := sys.stdout.isatty():
        _narrow(widths, headings, shutil.get_terminal_size().columns)
    for number, line in enumerate(lines):
        cells = []
        for heading, text, width in zip(headings, line, widths, strict=True):
            cut = text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
            colour = (
                _COLOUR_OF.get(text.partition(" ")[0]) if heading in _COLOURED_COLUMNS else None
            )
            styled = typer.style(cut, fg=colour, dim=not number) if colour or not number else cut
            cells.append(styled + " " * (width - cell_len(cut)))
        typer.echo("  ".join(cells).rstrip(), color=is_terminal and not os.environ.get("NO_COLOR"))


def _narrow(widths: list[int], headings: Sequence[str], room: int) -> None:
    # IDs are there to be copied, so they are never cut.
    flexible = [index for index, heading in enumerate(headings) if heading != "ID"]
    for index in flexible:
        widths[index] = min(widths[index], LONGEST_CELL)
    while sum(widths) + 2 * (len(widths) - 1) > room:
        widest = max(flexible, key=widths.__getitem__)
        if widths[widest] <= 8:
            return
        widths[widest] -= 1


def _cell(value: object) -> str:
    return "-" if value is None or value == "" else " ".join(plain(value).split())


def details(fields: Mapping[str, object]) -> None:
    """A label and a value on each line, leaving out those with no value."""
    shown = {label: value for label, value in fields.items() if value not in (None, "", [], {})}
    width = max(map(len, shown), default=0) + 2
    for label, value in shown.items():
        text = plain(_in_words(value))
        say(label.ljust(width) + text.replace("\n", "\n" + " " * width))


def _in_words(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return to_json(value) if isinstance(value, dict | list) else value


def everything(found: dict[str, Any], as_json: bool) -> None:
    """Show each of an object's fields."""
    if as_json:
        say(to_json(found))
        return
    details(
        {
            _label(name): moment(value) if name.endswith("_at") else value
            for name, value in found.items()
        }
    )


def _label(name: str) -> str:
    return re.sub(
        r"(?i)\b(id|url)\b", lambda word: word[0].upper(), name.replace("_", " ").capitalize()
    )


def moment(instant: str | None) -> str | None:
    """An instant in this machine's zone."""
    return instant and f"{datetime.fromisoformat(instant).astimezone():%Y-%m-%d %H:%M:%S}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:.2f}"


def with_reason(word: str, reason: str | None) -> str:
    return f"{word} ({reason})" if reason else word
