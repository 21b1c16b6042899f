"""Who may do what with a routine. Each refusal names its creator."""

from sqlalchemy import select

from rota import tables
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.problems import Problem, forbidden


async def own(
    tx: Transaction, caller: Caller, routine_id: str, to: str, *, lock: bool = True
) -> Row:
    """The routine, for what only its creator may do."""
    routine = await finding.find(tx, caller, tables.routines, routine_id, lock=lock)
    if routine.created_by != caller.id:
        hint = " As an admin, you can take it over first." if caller.is_admin else ""
        raise await _refusal(tx, routine.created_by, f"can {to} it.{hint}")
    caller.must_not_be_viewer()
    return routine


async def overseen(tx: Transaction, caller: Caller, routine_id: str, to: str) -> Row:
    """The routine, locked, for what its creator and admins may do."""
    routine = await finding.find(tx, caller, tables.routines, routine_id, lock=True)
    await must_oversee(tx, caller, routine.created_by, f"{to} it")
    caller.must_not_be_viewer()
    return routine


async def must_oversee(tx: Transaction, caller: Caller, creator_id: str, to: str) -> None:
    if not caller.oversees(creator_id):
        raise await _refusal(tx, creator_id, f"or an admin can {to}.")


async def _refusal(tx: Transaction, creator_id: str, rest: str) -> Problem:
    [creator] = await tx.rows(select(tables.members).where(tables.members.c.id == creator_id))
    return forbidden(f"Only the routine's creator, {creator.name} ({creator.email}), {rest}")
