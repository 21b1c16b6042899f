"""The runner service."""

import logging

from rota import holds
from rota.service import Service
from rota_contracts import RunStopRequested, TriggerAccepted, WorkReady
from rota_runner.agents import called_back
from rota_runner.perform import perform
from rota_runner.runner import Perform, Runner

log = logging.getLogger(__name__)


async def serve(service: Service, perform: Perform = perform) -> None:
    async with service.db.begin() as tx:
        await holds.note_origin(tx)
        if await holds.is_held(tx):
            log.warning("Runs are held, as after a restore. `rota release` lets them start.")
    runner = Runner(service, perform)
    service.bus.wake_on(TriggerAccepted, runner.attend)
    service.bus.wake_on(WorkReady, runner.attend)
    service.bus.subscribe(RunStopRequested, runner.let_go, everyone=True)
    called_back.listen(service)
    await service.work()
    await runner.hand_over()
