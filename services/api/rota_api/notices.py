"""What Rota has told the caller."""

from datetime import datetime
from typing import Annotated

from pydantic import Field
from sqlalchemy import select, update

from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.db import Transaction
from rota.tables.notifier import notices
from rota_api.views import Asked, Page, Paging, View, paged

_UNREAD = notices.c.read_at.is_(None)


class NoticeQuery(Paging):
    unread: bool = False


class Reading(Asked):
    ids: Annotated[list[str], Field(max_length=200)] | None = None
    """With none, all of them."""


class Notice(View):
    id: str
    cause: str
    title: str
    text: str
    path: str
    """The console page that it is about."""
    is_urgent: bool
    routine_id: str | None
    run_id: str | None
    read_at: datetime | None
    created_at: datetime


class Marked(View):
    count: int


async def listed(tx: Transaction, caller: Caller, query: NoticeQuery) -> Page[Notice]:
    theirs = select(notices).filter_by(member_id=caller.id)
    return await paged(tx, theirs.where(_UNREAD) if query.unread else theirs, query, Notice.of)


async def mark_read(tx: Transaction, caller: Caller, body: Body) -> Marked:
    statement = update(notices).where(notices.c.member_id == caller.id, _UNREAD)
    if (ids := parsed(Reading, body).ids) is not None:
        statement = statement.where(notices.c.id.in_(ids))
    return Marked(count=await tx.execute(statement.values(read_at=tx.now)))
