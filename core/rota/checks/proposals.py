"""Whether the API would take a proposed change, said in its own words."""

from contextlib import suppress
from itertools import islice
from typing import Any

from rota import tables
from rota.approvals.proposals import Change
from rota.checks import creators, finding, hindrances, room, routines
from rota.checks.caller import acting_as
from rota.checks.faults import Faults
from rota.db import Transaction
from rota.names import folded, name_taken
from rota.problems import forbidden
from rota.routines import RoutineConfig
from rota.routines.describing import described
from rota.schedules import ScheduleError, read_schedule, times_after

_TIMES_SHOWN = 3


async def check(tx: Transaction, member_id: str, change: Change) -> RoutineConfig | None:
    """Raises the API's Problem. For a new or changed routine, returns its settled settings."""
    caller, routine = await acting_as(tx, member_id), change.routine
    if caller is None:
        raise forbidden("The member has left the account.")
    caller.must_not_be_viewer()
    if routine is None:
        config = await routines.checked(tx, caller, Faults(change.body))
        await room.check(tx, caller, tables.routines)
    elif change.action == "update":
        await creators.own(tx, caller, routine.id, "edit", lock=False)
        faults = Faults(routines.merged(tx, routine, change.body))
        config = await routines.checked(tx, caller, faults, routine)
    elif change.action in ("pause", "delete"):
        await creators.must_oversee(tx, caller, routine.created_by, f"{change.action} it")
        return None
    else:
        await creators.own(tx, caller, routine.id, change.action, lock=False)
        if change.action == "run":
            await hindrances.check_runnable(tx, caller, routine, dry_run=False)
        elif hindrance := await hindrances.to_resuming(tx, caller, routine):
            raise hindrance
        return None
    namesakes = finding.live(tables.routines, caller).filter_by(folded_name=folded(config.name))
    if (other := await tx.row(namesakes)) and not (routine and routine.id == other.id):
        raise name_taken(tables.routines, config.name)
    return config


async def card_detail(tx: Transaction, member_id: str, change: Change) -> dict[str, Any]:
    """Check the change, and return what its card shows: the whole instruction, the next times."""
    routine = change.routine
    config = await check(tx, member_id, change)
    settings = config.stored() if config else routine.config if routine else {}
    detail = {"name": settings["name"], "instruction": settings["instruction"]}
    detail["description"] = described(start := settings["start"], tx.now)
    if routine:
        detail["routine_id"] = routine.id
    if start["kind"] == "schedule":
        with suppress(ScheduleError):  # A broken routine can still be paused or deleted.
            times = islice(times_after(read_schedule(start["schedule"]), tx.now), _TIMES_SHOWN)
            detail["next"] = await routines.in_thread(tx, lambda: list(times))
            detail["timezone"] = start["schedule"]["timezone"]
    return detail
