"""An edit that is kept beside the live version, until it is applied or discarded."""

from pydantic_core import to_json

from rota import tables
from rota.checks import creators
from rota.checks import routines as checks
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults, parsed
from rota.db import Transaction
from rota.problems import conflict
from rota_api import named
from rota_api.routines import editing
from rota_api.routines.reading import Routine, drafted, read
from rota_api.views import Asked


class BasedOn(Asked):
    version: int | None = None


async def keep_draft(tx: Transaction, caller: Caller, routine_id: str, body: Body) -> Routine:
    """Keep these changed fields as the draft, in place of any other."""
    routine = await creators.own(tx, caller, routine_id, "edit")
    faults = Faults(checks.merged(tx, routine, body))
    named.check_version(tables.routines, routine, faults.take(BasedOn).version)
    await checks.checked(tx, caller, faults, routine)
    changes = {name: value for name, value in body.items() if name != "version"}
    sealed = tx.secrets.seal(to_json(changes).decode()) if changes else None
    tx.change(tables.routines, routine.id, draft=sealed)
    return await read(tx, caller, routine_id)


async def apply_draft(tx: Transaction, caller: Caller, routine_id: str, body: Body) -> Routine:
    routine = await creators.own(tx, caller, routine_id, "edit")
    version = parsed(BasedOn, body).version
    if not routine.draft:
        raise conflict("no_draft", "The routine has no draft.")
    tx.change(tables.routines, routine.id, draft=None)
    return await editing.edit(tx, caller, routine_id, drafted(tx, routine) | {"version": version})


async def discard_draft(tx: Transaction, caller: Caller, routine_id: str) -> None:
    routine = await creators.own(tx, caller, routine_id, "edit")
    tx.change(tables.routines, routine.id, draft=None)
