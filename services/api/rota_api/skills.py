"""Skills. Any member writes one; its author and admins change it."""

from rota import skills, tables
from rota.approvals import grants
from rota.checks import finding, room
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults
from rota.db import Row, Transaction
from rota.problems import conflict, forbidden
from rota.skills import SkillConfig
from rota_api import named
from rota_api.views import Page, paged

_table = tables.skills


class Skill(named.Named, SkillConfig):
    pass


async def create(tx: Transaction, caller: Caller, body: Body) -> Skill:
    caller.must_not_be_viewer()
    faults = Faults(body)
    about = faults.take(named.Keyed)
    config = await _checked(tx, caller, faults, None)
    await room.check(tx, caller, _table)
    return _view(await skills.create(tx, caller.account_id, config, by=caller.id, key=about.key))


async def listed(tx: Transaction, caller: Caller, query: named.NameQuery) -> Page[Skill]:
    return await paged(tx, query.narrow(finding.live(_table, caller)), query, _view)


async def read(tx: Transaction, caller: Caller, skill_id: str) -> Skill:
    return _view(await finding.find(tx, caller, _table, skill_id))


async def edit(tx: Transaction, caller: Caller, skill_id: str, body: Body) -> Skill:
    row = await _managed(tx, caller, skill_id)
    faults = Faults({**row.config, **body})
    about = faults.take(named.Versioned)
    named.check_version(_table, row, about.version)
    config = await _checked(tx, caller, faults, row)
    await named.rekey(tx, _table, row, about)
    saved = await skills.save(tx, row, config)
    await grants.lapse_for_skill(tx, saved.id)
    return _view(saved)


async def delete(tx: Transaction, caller: Caller, skill_id: str) -> None:
    """Refused while a routine follows it."""
    row = await _managed(tx, caller, skill_id)
    following = finding.live(tables.routines, caller).where(tables.routines.c.skill_id == row.id)
    if routine := await tx.row(following.limit(1)):
        raise conflict("in_use", f'The routine "{routine.name}" follows this skill.')
    await named.remove(tx, _table, row)


async def _managed(tx: Transaction, caller: Caller, skill_id: str) -> Row:
    row = await finding.find(tx, caller, _table, skill_id, lock=True)
    caller.must_not_be_viewer()
    if not caller.oversees(row.created_by):
        raise forbidden("Only its author or an admin can change a skill.")
    return row


async def _checked(tx: Transaction, caller: Caller, faults: Faults, row: Row | None) -> SkillConfig:
    config = faults.read(SkillConfig)
    await finding.note_clash(tx, caller, _table, faults, row)
    return faults.settle(config)


def _view(row: Row) -> Skill:
    return Skill.of(row, **row.config)
