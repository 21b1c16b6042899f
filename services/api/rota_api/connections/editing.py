"""Making, changing and deleting connections."""

from contextlib import suppress
from typing import Any

from sqlalchemy import select

from rota import agents, connections, routines, tables
from rota.checks import finding, room
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults
from rota.checks.model_rules import source_of
from rota.connections import INBOX_KINDS, TOOL_KINDS
from rota.db import Row, Transaction
from rota.problems import conflict, forbidden
from rota.secrets import WrongKey
from rota_api import named
from rota_api.connections import access, checks

_table = tables.connections


class Sharing(named.Keyed):
    shared: bool | None = None
    """By default an admin's connections are shared, apart from inboxes, and a member's are not."""


class SharingEdit(Sharing, named.Versioned):
    pass


async def create(tx: Transaction, caller: Caller, body: Body) -> access.Connection:
    caller.must_not_be_viewer()
    if body.get("kind") in TOOL_KINDS:
        caller.must_be_admin("connect tools")
    faults = Faults(body)
    about = faults.take(Sharing)
    config = await checks.checked(tx, faults)
    await finding.note_clash(tx, caller, _table, faults, None)
    config = faults.settle(config)
    is_inbox = config.kind in INBOX_KINDS
    shared = caller.is_admin and not is_inbox if about.shared is None else about.shared
    if shared and not is_inbox:
        caller.must_be_admin("share a connection, other than an inbox")
    await room.check(tx, caller, _table)
    row = await connections.create(
        tx, caller.account_id, config, by=caller.id, shared=shared, key=about.key
    )
    return await access.read(tx, caller, row.id)


async def edit(
    tx: Transaction, caller: Caller, connection_id: str, body: Body
) -> access.Connection:
    """A secret that is left out is kept, unless the edit would send it somewhere else."""
    row = await access.find(tx, caller, connection_id, lock=True)
    _must_manage(caller, row)
    if not caller.may_use_connection(row):
        raise forbidden("This connection is its member's own. An admin can only delete it.")
    old = connections.opened(tx.secrets, row)
    faults = Faults({**old.model_dump(), **body, "kind": old.kind})
    about = faults.take(SharingEdit)
    named.check_version(_table, row, about.version)
    if body.get("kind", old.kind) != old.kind:
        faults.add("kind", "A connection's kind never changes.")
    config = await checks.checked(tx, faults)
    if config and not faults:
        checks.check_secrets_stay(faults, old, config, body, row.created_by == caller.id)
    await finding.note_clash(tx, caller, _table, faults, row)
    config = faults.settle(config)
    shared = row.shared if about.shared is None else about.shared
    if shared and row.kind not in INBOX_KINDS:
        caller.must_be_admin("share a connection, other than an inbox")
    if row.shared and not shared:
        await _check_only_owner_uses(tx, row)
    key = about.key if "key" in body else row.key
    saved = await connections.save(tx, row, config, shared=shared, key=key)
    if row.kind == "model" and saved.folded_name != row.folded_name:
        await _follow_rename(tx, caller, row, saved.name)
    return await access.read(tx, caller, row.id)


async def delete(tx: Transaction, caller: Caller, connection_id: str) -> None:
    """Its secrets are forgotten at once, even if it is in use. What used it says so."""
    row = await access.find(tx, caller, connection_id, lock=True)
    _must_manage(caller, row)
    await _forget(tx, row)


async def delete_private(tx: Transaction, caller: Caller, member_id: str) -> None:
    theirs = finding.live(_table, caller).where(_table.c.created_by == member_id, ~_table.c.shared)
    for row in await tx.rows(theirs):
        await _forget(tx, row)


def _must_manage(caller: Caller, row: Row) -> None:
    caller.must_not_be_viewer()
    is_theirs = row.created_by == caller.id and row.kind not in TOOL_KINDS
    if not is_theirs or (row.shared and row.kind not in INBOX_KINDS):
        caller.must_be_admin("change a shared connection")


async def _forget(tx: Transaction, row: Row) -> None:
    sealed = row.config
    with suppress(WrongKey):  # If its key is lost, nobody can read its secrets anyway.
        config = connections.opened(tx.secrets, row)
        blank = {name: type(getattr(config, name))() for name in config.secret_fields}
        sealed = tx.secrets.seal(config.model_copy(update=blank).model_dump_json())
    await named.remove(tx, _table, row, config=sealed)


def _is_on(connection: Row, config: dict[str, Any]) -> bool:
    return bool(connection.kind == "model" and source_of(config) == connection.folded_name)


async def _check_only_owner_uses(tx: Transaction, row: Row) -> None:
    routine = tables.routines.c
    others = select(routine.name, routine.inbox_id, routine.config).where(
        routine.account_id == row.account_id,
        routine.deleted_at.is_(None),
        routine.created_by != row.created_by,
    )
    for name, inbox_id, config in await tx.rows(others):
        if row.id in (inbox_id, *config.get("deliver_to", ())) or _is_on(row, config):
            detail = f'Another member\'s routine, "{name}", uses it, so it has to stay shared.'
            raise conflict("in_use", detail)


async def _follow_rename(tx: Transaction, caller: Caller, old: Row, name: str) -> None:
    """Agents and routines name a model by its connection's name."""
    for table in (tables.agents, tables.routines):
        on_a_model = finding.live(table, caller).where(table.c.config["model"].astext.contains(":"))
        for row in await tx.rows(on_a_model.order_by(table.c.id).with_for_update(key_share=True)):
            if not _is_on(old, row.config):
                continue
            model = {"model": f"{name}:{row.config['model'].partition(':')[2]}"}
            if table is tables.agents:
                await agents.save(tx, row, agents.AgentConfig.model_validate(row.config | model))
            else:
                config = routines.opened(tx.secrets, row).model_copy(update=model)
                await routines.save(tx, row, config)
