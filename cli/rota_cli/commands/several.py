"""Doing one thing to each of several objects."""

from collections.abc import Callable

import typer

from rota_cli import output
from rota_cli.client import Object, Refusal


def each_of(
    ids: list[str], act: Callable[[str], Object], told: Callable[[Object], str], as_json: bool
) -> None:
    """One that is refused does not hold up the others. The JSON lists those that were done."""
    done = []
    try:
        for each in ids:
            try:
                done.append(act(each))
            except Refusal as refusal:
                output.note(f"rota: {each}: {refusal}")
                continue
            if not as_json:
                output.say(told(done[-1]))
    finally:
        if as_json:
            output.say(output.to_json(done))
    if len(done) < len(ids):
        raise typer.Exit(1)
