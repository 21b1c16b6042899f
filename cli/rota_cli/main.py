"""The `rota` command."""

import sys

import typer

from rota_cli import output
from rota_cli.commands import (
    agents,
    approvals,
    connections,
    events,
    operating,
    routines,
    running,
    runs,
    server,
    triggers,
)
from rota_cli.failure import Failure

app = typer.Typer(
    name="rota",
    help="Run AI agents unattended: on a schedule, on a webhook, or when an email arrives.",
    no_args_is_help=True,
    # Rich takes longer to load than all the rest of `rota --help`.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for commands in (
    server.app,
    running.app,
    routines.app,
    runs.app,
    triggers.app,
    approvals.app,
    approvals.grants,
    agents.app,
    agents.skills,
    connections.app,
    events.app,
    operating.app,
    operating.letters,
):
    app.add_typer(commands)


def main() -> None:
    try:
        app(prog_name="rota")
    except Failure as failure:
        output.note(f"rota: {failure}")
        sys.exit(1)
