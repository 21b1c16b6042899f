"""Every command, in the order of `rota --help`."""

from typing import Annotated

import typer

from rota_cli.commands import (
    agents,
    applying,
    approvals,
    connections,
    dead_letters,
    doctor,
    events,
    operating,
    routines,
    running,
    runs,
    server,
    team,
    templates,
    triggers,
)

app = typer.Typer(
    name="rota",
    help="Run AI agents unattended: on a schedule, on a webhook, or when an email arrives.",
    epilog="Commands talk to the `rota up` on this machine, or to ROTA_URL with ROTA_TOKEN.",
    no_args_is_help=True,
    # Rich takes longer to load than all the rest of `rota --help`.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for commands in (
    server.app,
    running.app,
    applying.app,
    routines.app,
    runs.app,
    triggers.app,
    approvals.app,
    approvals.grants,
    agents.app,
    agents.skills,
    connections.app,
    templates.app,
    events.app,
    team.members,
    team.tokens,
    team.app,
    doctor.app,
    operating.app,
    dead_letters.app,
):
    app.add_typer(commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rota {version('rota')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass
