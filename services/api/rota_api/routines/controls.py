"""Pausing, resuming, stopping and deleting routines."""

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from rota import approvals, routines, runs, tables
from rota.checks import creators, finding, hindrances
from rota.checks.caller import Caller
from rota.db import Transaction
from rota.problems import conflict
from rota.tables.scheduler import purges
from rota_api.routines.reading import Routine, read
from rota_api.views import Asked, View

_routines = tables.routines.c


class Deleting(Asked):
    purge: bool = False
    """Also remove its history and its conversation."""


class Left(View):
    routine_id: str
    name: str
    message: str


class Resumed(View):
    resumed: list[str]
    left_paused: list[Left]


async def pause(tx: Transaction, caller: Caller, routine_id: str) -> Routine:
    """Queued runs are skipped, and a running one finishes."""
    routine = await creators.overseen(tx, caller, routine_id, "pause")
    if routine.state in ("draft", "ended"):
        raise conflict("not_active", f"There is nothing to pause: its state is {routine.state}.")
    if routine.paused_reason != "by_member":
        await routines.pause(tx, routine, "by_member")
    return await read(tx, caller, routine_id)


async def resume(tx: Transaction, caller: Caller, routine_id: str) -> Routine:
    """Resume a routine, or activate a draft. It starts from now."""
    routine = await creators.own(tx, caller, routine_id, "resume")
    if routine.state != "active":
        if hindrance := await hindrances.to_resuming(tx, caller, routine):
            raise hindrance
        await routines.activate(tx, routine)
    return await read(tx, caller, routine_id)


async def resume_all(tx: Transaction, caller: Caller) -> Resumed:
    """Resume what was paused because the account was idle: one's own, or for an admin, all."""
    caller.must_not_be_viewer()
    idle = finding.live(tables.routines, caller).where(_routines.paused_reason == "idle")
    theirs = idle if caller.is_admin else idle.where(_routines.created_by == caller.id)
    this = tables.accounts.c.id == caller.account_id
    await tx.execute(select(tables.accounts.c.id).where(this).with_for_update(key_share=True))
    answer = Resumed(resumed=[], left_paused=[])
    for routine in await tx.rows(theirs.order_by(_routines.id).with_for_update(key_share=True)):
        if hindrance := await hindrances.to_resuming(tx, caller, routine):
            left = Left(routine_id=routine.id, name=routine.name, message=hindrance.detail)
            answer.left_paused.append(left)
        else:
            await routines.activate(tx, routine)
            answer.resumed.append(routine.id)
    if caller.is_admin or not await tx.row(idle.limit(1)):
        tx.change(tables.accounts, caller.account_id, idle_paused_at=None)
    return answer


async def stop(tx: Transaction, caller: Caller, routine_id: str) -> Routine:
    """End a loop for good. A run in hand finishes."""
    routine = await creators.overseen(tx, caller, routine_id, "stop")
    if routine.kind != "loop":
        raise conflict("not_a_loop", "Only a loop is stopped. Pause this routine, or stop its run.")
    if routine.state != "ended":
        await routines.end(tx, routine, skip_queued=True)
    return await read(tx, caller, routine_id)


async def reset_url(tx: Transaction, caller: Caller, routine_id: str) -> Routine:
    """Give a webhook routine a new URL. The old one stops working at once."""
    routine = await creators.own(tx, caller, routine_id, "reset the URL of")
    if routine.kind != "webhook":
        raise conflict("not_a_webhook", "Only a webhook routine has a URL.")
    await routines.reset_url(tx, routine)
    return await read(tx, caller, routine_id)


async def delete(
    tx: Transaction, caller: Caller, routine_id: str, query: Deleting | None = None
) -> None:
    """Stop its runs and cancel its approvals. Its history stays, unless it is purged."""
    purges_it = bool(query and query.purge)
    ours = select(tables.routines).filter_by(id=routine_id, account_id=caller.account_id)
    if purges_it and (routine := await tx.row(ours.where(_routines.deleted_at.is_not(None)))):
        await creators.must_oversee(tx, caller, routine.created_by, "purge it")
        caller.must_not_be_viewer()
    else:
        routine = await creators.overseen(tx, caller, routine_id, "delete")
        await routines.delete(tx, routine)
        await runs.stop_all(tx, routine)
        await approvals.cancel(tx, routine_id=routine.id)
    if purges_it:
        await tx.execute(insert(purges).values(routine_id=routine.id).on_conflict_do_nothing())
