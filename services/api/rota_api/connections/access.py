"""Who sees and uses a connection, and what they see: never its secrets."""

from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from pydantic import ConfigDict
from sqlalchemy import Select

from rota import connections, tables
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.problems import not_found
from rota.secrets import WrongKey
from rota.tables.mailwatch import watches
from rota_api import named
from rota_api.views import Page, matching, paged

_table = tables.connections


class Connection(named.Named):
    """Also holds the settings of its kind, apart from secrets."""

    model_config = ConfigDict(extra="allow")

    kind: str
    name: str
    shared: bool
    secrets_set: list[str]
    last_checked_at: datetime | None
    problem: str | None
    """Why an inbox cannot be read."""


class ConnectionQuery(named.NameQuery):
    kind: str | None = None


async def listed(tx: Transaction, caller: Caller, query: ConnectionQuery) -> Page[Connection]:
    wanted = matching(query.narrow(_visible(caller)), kind=query.kind)
    return await paged(tx, wanted, query, lambda row: _view(tx, caller, row))


async def read(tx: Transaction, caller: Caller, connection_id: str) -> Connection:
    row = await tx.row(_visible(caller).where(_table.c.id == connection_id))
    if row is None:
        raise not_found("connection")
    return _view(tx, caller, row)


async def find(tx: Transaction, caller: Caller, connection_id: str, lock: bool = False) -> Row:
    row = await finding.find(tx, caller, _table, connection_id, lock=lock)
    if not (caller.is_admin or caller.may_use_connection(row)):
        raise not_found("connection")
    return row


def _visible(caller: Caller) -> Select[Any]:
    query = finding.live(_table, caller).add_columns(watches.c.checked_at, watches.c.problem)
    query = query.outerjoin(watches, watches.c.connection_id == _table.c.id)
    if caller.is_admin:
        return query
    return query.where(_table.c.shared | (_table.c.created_by == caller.id))


def _view(tx: Transaction, caller: Caller, row: Row) -> Connection:
    try:
        config = connections.opened(tx.secrets, row)
    except WrongKey as error:
        return Connection.of(row, secrets_set=[], last_checked_at=None, problem=str(error))
    held = sorted(name for name in config.secret_fields if getattr(config, name))
    view = Connection.of(row, secrets_set=held, last_checked_at=row.checked_at)
    settings = {
        name: value for name, value in config.public().items() if name not in ("kind", "name")
    }
    # Some services put their key in the path or the query.
    for field in () if caller.oversees(row.created_by) else ("url", "base_url"):
        if settings.get(field):
            settings[field] = "{}://{}".format(*urlsplit(settings[field]))
    view.__pydantic_extra__ = settings
    return view
