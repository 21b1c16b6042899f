"""Making and changing routines. The API, the console, proposals and YAML all come through here."""

from typing import Literal

from rota import queues, routines, tables
from rota.approvals import grants
from rota.checks import creators, finding, room
from rota.checks import routines as checks
from rota.checks.caller import Caller, acting_as
from rota.checks.faults import Body, Faults
from rota.db import Row, Transaction
from rota.problems import invalid
from rota.routines import RoutineConfig
from rota.routines.config import State
from rota_api import members, named
from rota_api.routines import controls
from rota_api.routines.reading import Routine, read

_table = tables.routines


class Opening(named.Keyed):
    state: Literal["draft", "active", "paused"] = "active"


class Editing(named.Versioned):
    state: State | None = None


class TakingOver(named.Versioned):
    member_id: str | None = None
    """A service member to hand it to, instead of the caller."""


async def create(tx: Transaction, caller: Caller, body: Body) -> Routine:
    caller.must_not_be_viewer()
    config, about = await checked_new(tx, caller, body)
    await room.check(tx, caller, _table)
    routine = await routines.create(tx, caller, config, about.state, about.key)
    return await read(tx, caller, routine.id)


async def checked_new(tx: Transaction, caller: Caller, body: Body) -> tuple[RoutineConfig, Opening]:
    faults = Faults(body)
    about = faults.take(Opening)
    return await checks.checked(tx, caller, faults), about


async def edit(tx: Transaction, caller: Caller, routine_id: str, body: Body) -> Routine:
    """Change a routine from now on. Runs that have started keep their settings."""
    await change(tx, caller, routine_id, body)
    return await read(tx, caller, routine_id)


async def change(tx: Transaction, caller: Caller, routine_id: str, body: Body) -> Row:
    routine = await creators.own(tx, caller, routine_id, "edit")
    faults = Faults(checks.merged(tx, routine, body))
    about = faults.take(Editing)
    named.check_version(_table, routine, about.version)
    if about.state in ("draft", "ended") and about.state != routine.state:
        faults.add("state", "An edit can make a routine active or paused.")
    saved = await _save(tx, routine, await checks.checked(tx, caller, faults, routine), about)
    if about.state in ("active", "paused") and about.state != routine.state:
        switch = controls.resume if about.state == "active" else controls.pause
        await switch(tx, caller, routine_id)
        return await finding.find(tx, caller, _table, routine_id)
    return saved


async def take_over(tx: Transaction, caller: Caller, routine_id: str, body: Body) -> Routine:
    """Become its creator. The body can change settings that only the old creator could use."""
    routine = await finding.find(tx, caller, _table, routine_id, lock=True)
    caller.must_be_admin("take a routine over")
    faults = Faults(checks.merged(tx, routine, body))
    about, heir = faults.take(TakingOver), caller
    named.check_version(_table, routine, about.version)
    if about.member_id not in (None, caller.id):
        member = await members.find(tx, caller, str(about.member_id))
        service = await acting_as(tx, member.id) if member.is_service else None
        if service is None or service.role == "viewer":
            raise invalid({"member_id": "Name a service member whose role is not viewer."})
        heir = service
    config = await checks.checked(tx, heir, faults, routine)
    await _save(tx, routine, config, about, heir.id)
    await queues.wake_account(tx, caller.account_id)
    return await read(tx, caller, routine_id)


async def _save(
    tx: Transaction,
    routine: Row,
    config: RoutineConfig,
    about: named.Keyed,
    creator_id: str | None = None,
) -> Row:
    await named.rekey(tx, _table, routine, about)
    saved = await routines.save(tx, routine, config, creator_id=creator_id)
    await grants.lapse(tx, saved)
    return saved
