"""The `rota` command."""

import io
import sys

from rota.service_names import SERVICES
from rota_cli import serving
from rota_cli.failure import Failure


def main() -> None:
    # Or httpx loads its own command line, with Click and Rich: 40 ms and 4 MB in each process.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        match sys.argv[1:]:
            case ["serve", name] if name in SERVICES:
                # Each of six long-lived processes would otherwise carry every other command.
                serving.serve(name)
            case _:
                from rota_cli.app import app

                if isinstance(sys.stdout, io.TextIOWrapper):
                    sys.stdout.reconfigure(errors="backslashreplace")  # For an ASCII locale.
                app(prog_name="rota")
    except Failure as failure:
        from rota_cli.output import note

        note(f"rota: {failure}")
        sys.exit(1)
