"""How many routines, agents, skills and connections an account may have."""

from sqlalchemy import Table, func, select

from rota import tables
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Transaction
from rota.problems import conflict

# Of each kind but routines, whose limit is the operator's to set.
MOST_OF_A_KIND = 2000


async def take_turn(tx: Transaction, caller: Caller) -> None:
    """Wait for whoever else is adding to the account. Count afterwards, to see what they added."""
    await tx.execute(select(func.pg_advisory_xact_lock(func.hashtext(caller.account_id))))


async def check(tx: Transaction, caller: Caller, table: Table, adding: int = 1) -> None:
    most = caller.limits.routines if table is tables.routines else MOST_OF_A_KIND
    await take_turn(tx, caller)
    count = await tx.value(finding.live(table, caller).with_only_columns(func.count()))
    if count + adding > most:
        mend = "Delete one first." if adding == 1 else f"This would make {count + adding:,}."
        raise conflict("limit_reached", f"This account may have {most:,} {table.name}. {mend}")
