"""rota up and rota serve"""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rota.service_names import SERVICES, ServiceName
from rota_cli import serving
from rota_cli.data_dir import DataDir, usual_path
from rota_cli.failure import Failure

MOST_REPLICAS = 16

app = typer.Typer()


@app.command()
def up(
    data_dir: Annotated[
        Path | None,
        typer.Option(help="Where to keep the data. [default: ROTA_DATA_DIR, ~/.local/share/rota]"),
    ] = None,
    port: Annotated[
        int, typer.Option(min=1, max=65534, help="For the console and API. Webhooks get the next.")
    ] = 8700,
    scale: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=N", help="Run N replicas of a service. May be repeated."),
    ] = None,
) -> None:
    """Run all of Rota here, Postgres and NATS included."""
    from rota_cli.supervisor import stack

    data = DataDir.at(data_dir)
    stack.run(data, port, _replicas(scale or []), lambda info, first: _welcome(data, info, first))


def _replicas(scale: list[str]) -> dict[str, int]:
    replicas = dict.fromkeys(SERVICES, 1)
    for choice in scale:
        name, _, count = (part.strip() for part in choice.partition("="))
        if name not in SERVICES or not count.isdecimal() or int(count) > MOST_REPLICAS:
            raise Failure(
                f"--scale takes NAME=N, such as runner=2, not {choice!r}. N is at most "
                f"{MOST_REPLICAS}, and the names are {', '.join(SERVICES)}."
            )
        replicas[name] = int(count)
    return replicas


def _welcome(data: DataDir, info: dict[str, Any], first: dict[str, Any]) -> None:
    model = first["model"]
    if model == "echo":
        model += " (no AI: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GOOGLE_API_KEY for a real one)"
    rota = _as_typed(data)
    print(
        "\nRota is ready. Ctrl-C stops it.\n\n"
        f"  Sign in   {first['sign_in_url']}\n"
        "            (works once; `rota sign-in` prints another)\n"
        f"  API       {info['api_url']}\n"
        f"  Webhooks  {info['hooks_url']}\n"
        f"  Model     {model}\n"
        f"  Data      {data.path}\n\n"
        "Next, in another terminal:\n\n"
        f'  {rota} routines create "Every weekday at 8am, plan my day" --run\n',
        flush=True,
    )


def _as_typed(data: DataDir) -> str:
    """Return what reaches this Rota from a new terminal, where no environment is activated."""
    script = Path(sys.executable).with_name("rota")
    found = shutil.which("rota")
    if found and "VIRTUAL_ENV" not in os.environ and os.path.samefile(found, sys.argv[0]):
        words = ["rota"]
    else:
        words = [str(script)] if script.exists() else [sys.executable, "-m", "rota_cli"]
    place = "" if data.path == usual_path() else f"ROTA_DATA_DIR={shlex.quote(str(data.path))} "
    return place + shlex.join(words)


@app.command()
def serve(name: Annotated[ServiceName, typer.Argument(help="The service.")]) -> None:
    """Run one service, set up by ROTA_* variables."""
    serving.serve(name)
