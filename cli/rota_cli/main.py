"""The `rota` command."""

import sys

import typer

from rota_cli.commands import server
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
app.add_typer(server.app)


def main() -> None:
    try:
        app(prog_name="rota")
    except Failure as failure:
        sys.exit(f"rota: {failure}")
