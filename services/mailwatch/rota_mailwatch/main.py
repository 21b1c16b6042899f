"""The mailwatch service."""

import resource
from contextlib import suppress

from rota.service import Service
from rota_contracts import RoutineChanged
from rota_mailwatch.watcher import Watcher


async def serve(service: Service) -> None:
    _allow_many_sockets()
    watcher = Watcher(service)
    leasing = service.chore("leases", watcher.step)

    async def changed(event: RoutineChanged) -> None:
        if event.data.kind == "email":
            leasing.wake()

    service.bus.subscribe(RoutineChanged, changed, everyone=True)
    try:
        await service.work()
    finally:
        leasing.stop()
        await watcher.hand_over()


def _allow_many_sockets() -> None:
    """Each IMAP inbox keeps one open, and the usual soft limit is 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
