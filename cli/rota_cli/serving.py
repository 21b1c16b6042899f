"""Running one service as this process."""

from importlib import import_module

from rota_cli.failure import Failure


def serve(name: str) -> None:
    from rota import service
    from rota.problems import CannotStart

    try:
        service.run(name, import_module(f"rota_{name}.main").serve)
    except CannotStart as fault:
        raise Failure(f"{name}: {fault}") from fault
