"""The six services. `rota --help` imports this, so it must stay free of the rest of the core."""

from typing import Literal, get_args

ServiceName = Literal["api", "scheduler", "ingress", "mailwatch", "runner", "notifier"]
SERVICES: tuple[str, ...] = get_args(ServiceName)
