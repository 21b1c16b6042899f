"""The scheduler service: its chores, and the events that wake them."""

from rota import approvals
from rota.service import Service
from rota_contracts import ApprovalRequested, RoutineChanged
from rota_scheduler.due_times import fire_due_routines
from rota_scheduler.gauges import measure
from rota_scheduler.idle import pause_idle_account
from rota_scheduler.pruning import Pruning
from rota_scheduler.purging import purge_batch

_PRUNE_EVERY_SECONDS = 3600


async def serve(service: Service) -> None:
    db = service.db

    async def expire_approvals() -> float | None:
        async with db.begin() as tx:
            return await approvals.expire(tx)

    async def pause_idle() -> float | None:
        async with db.begin() as tx:
            return 0 if await pause_idle_account(tx, tx.now) else None

    async def purge() -> float | None:
        async with db.begin(keyed=True) as tx:
            return await purge_batch(tx)

    due_times = service.chore("due times", lambda: fire_due_routines(db))
    expiry = service.chore("approval expiry", expire_approvals)
    purging = service.chore("purging", purge)
    service.chore("idle pause", pause_idle)
    service.chore("gauges", lambda: measure(db))
    service.chore("pruning", Pruning(db).step, _PRUNE_EVERY_SECONDS)

    async def routine_changed(event: RoutineChanged) -> None:
        if event.data.deleted:
            purging.wake()
        elif event.data.state == "active" and event.data.kind in ("schedule", "loop"):
            due_times.wake()

    async def approval_requested(_event: ApprovalRequested) -> None:
        expiry.wake()

    # Every replica hears, so that each one's timer is right if the others die.
    service.bus.subscribe(RoutineChanged, routine_changed, everyone=True)
    service.bus.subscribe(ApprovalRequested, approval_requested, everyone=True)
    # And one hears what was published while none was connected.
    service.bus.subscribe(RoutineChanged, due_times.attend)
    service.bus.subscribe(ApprovalRequested, expiry.attend)
    await service.work()
