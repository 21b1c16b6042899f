"""Standing permission for one routine to use one `write` tool without asking."""

from hashlib import sha256
from typing import Annotated, Any

from pydantic import AwareDatetime, Field
from pydantic_core import to_json
from sqlalchemy import insert, select, update

from rota import connections, days, expressions, problems, tables
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.names import Config
from rota.runs import EVENT_KINDS
from rota.tables.agents_work import grants
from rota.tools.tool import tool_name

_MAKES_THE_AGENT = ("instructions", "model", "tools")
_IN_FORCE = """
    SELECT id, account_id, condition FROM grants
    WHERE routine_id = %(routine_id)s AND tool = %(tool)s AND basis = %(basis)s
      AND lapsed_at IS NULL AND (expires_at IS NULL OR expires_at > now())
    ORDER BY id
"""
_USE = """
    UPDATE grants
    SET used = CASE WHEN used_on = %(today)s THEN used + 1 ELSE 1 END, used_on = %(today)s
    WHERE id = %(id)s AND lapsed_at IS NULL
      AND (per_day IS NULL OR used_on IS DISTINCT FROM %(today)s OR used < per_day)
"""


class Terms(Config):
    tool: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    condition: expressions.Expression | None = None
    per_day: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    expires_at: AwareDatetime | None = None


async def create(tx: Transaction, routine: Row, terms: Terms, by: Row) -> Row:
    await _check(tx, routine, terms)
    statement = insert(grants).values(
        id=new_id("grt"),
        account_id=routine.account_id,
        routine_id=routine.id,
        basis=await _basis_now(tx, routine),
        created_by=by.id,
        **_columns(terms),
    )
    return await tx.row(statement.returning(grants))


async def change(tx: Transaction, routine: Row, grant: Row, terms: Terms) -> Row:
    """A grant that has lapsed stays so."""
    await _check(tx, routine, terms)
    statement = update(grants).where(grants.c.id == grant.id).values(**_columns(terms))
    return await tx.row(statement.returning(grants))


async def lapse(tx: Transaction, routine: Row) -> None:
    """Call with a routine as just saved. Grants for other instructions or agents end for good."""
    basis = await _basis_now(tx, routine)
    outdated = (grants.c.routine_id == routine.id, grants.c.basis != basis)
    statement = update(grants).where(*outdated, grants.c.lapsed_at.is_(None))
    await tx.execute(statement.values(lapsed_at=tx.now))


async def lapse_for_agent(tx: Transaction, before: Row, after: Row) -> None:
    """Call with an agent before and after an edit. A new name or cap makes no other agent of it."""
    if any(before.config.get(field) != after.config.get(field) for field in _MAKES_THE_AGENT):
        its_routines = select(tables.routines.c.id).filter_by(agent_id=after.id)
        in_force = (grants.c.routine_id.in_(its_routines), grants.c.lapsed_at.is_(None))
        await tx.execute(update(grants).where(*in_force).values(lapsed_at=tx.now))


async def lapse_for_skill(tx: Transaction, skill_id: str) -> None:
    """Call once a skill is edited or deleted. Its author need not be who gave the grant."""
    granted = tables.routines.c.id.in_(select(grants.c.routine_id).filter_by(lapsed_at=None))
    for routine in await tx.rows(
        select(tables.routines).filter_by(skill_id=skill_id).where(granted)
    ):
        await lapse(tx, routine)


async def use(
    tx: Transaction, routine_id: str, basis: str, tool: str, arguments: dict[str, Any]
) -> str | None:
    """Count a call against a grant that covers it, and return that grant's ID."""
    for grant in await tx.rows(_IN_FORCE, routine_id=routine_id, tool=tool, basis=basis):
        if grant.condition is None or expressions.holds(grant.condition, arguments):
            today = await days.today(tx, grant.account_id)
            if await tx.execute(_USE, id=grant.id, today=today):
                return str(grant.id)
    return None


def basis_of(instruction: str, agent_id: str, skill: str) -> str:
    """Also keeps a run that began before an edit from using a grant given after it."""
    return sha256(to_json([agent_id, instruction, skill])).hexdigest()


async def _basis_now(tx: Transaction, routine: Row) -> str:
    query = select(tables.skills.c.config).filter_by(id=routine.skill_id, deleted_at=None)
    skill = await tx.value(query) or {"instructions": ""}
    return basis_of(routine.config["instruction"], routine.agent_id, skill["instructions"])


def _columns(terms: Terms) -> dict[str, Any]:
    return terms.model_dump(include=set(Terms.model_fields))


async def _check(tx: Transaction, routine: Row, terms: Terms) -> None:
    faults = {}
    if terms.condition is None and routine.kind in EVENT_KINDS:
        faults["condition"] = (
            f"Outsiders can start a {routine.kind} routine, so its grants need a condition, "
            "such as ends_with(to, '@example.com')."
        )
    if terms.expires_at and terms.expires_at <= tx.now:
        faults["expires_at"] = "That time has passed."
    if terms.tool in await _spends(tx, routine):
        faults["tool"] = f"{terms.tool} spends money, so it asks every time."
    if faults:
        raise problems.invalid(faults)


async def _spends(tx: Transaction, routine: Row) -> set[str]:
    """For a clear refusal. The guard itself never looks for a grant for a spend."""
    agent = await tx.value(select(tables.agents.c.config).filter_by(id=routine.agent_id))
    rows = await tx.rows(
        select(tables.connections).where(tables.connections.c.id.in_(agent["tools"]))
    )
    return {
        name
        for row in rows
        for tool, effect in getattr(connections.opened(tx.secrets, row), "effects", {}).items()
        for name in (tool, tool_name(row.name, tool))
        if effect == "spend"
    }
