"""Mail that the cursor has passed, and that still waits in its inbox."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import delete, select, update

from rota.db import Transaction, as_json
from rota.inboxes.inbox import InboxError
from rota.tables.mailwatch import unread

MAX_RETRY_SECONDS = 3600

_COLUMNS = "ref, by_date, routine_id, message_id, fingerprint"
_ADD = f"""
    INSERT INTO unread (connection_id, {_COLUMNS})
    SELECT %(connection_id)s, {_COLUMNS} FROM json_to_recordset(%(mails)s)
    AS m(ref text, by_date boolean, routine_id text, message_id text, fingerprint text)
"""
# A deleted routine has room for all its mail, which is how that leaves the backlog.
_WITH_ROOM = f"""
    SELECT u.* FROM (
        SELECT DISTINCT routine_id FROM unread
        WHERE connection_id = %(connection_id)s AND routine_id IS NOT NULL
    ) held
    LEFT JOIN routines r ON r.id = held.routine_id AND r.deleted_at IS NULL
    LEFT JOIN intakes i ON i.routine_id = r.id
    LEFT JOIN queues q ON q.routine_id = r.id,
    LATERAL (
        SELECT {_COLUMNS}, position, failures FROM unread
        WHERE connection_id = %(connection_id)s AND routine_id = held.routine_id
          AND retry_at <= now()
        ORDER BY position
        LIMIT greatest(0, least(%(most)s, %(limit)s - coalesce(i.accepted - q.taken + q.held, 0)))
    ) u
    ORDER BY u.position LIMIT %(most)s
"""


class Unread(NamedTuple):
    ref: str
    by_date: bool = False
    routine_id: str | None = None
    """Set if it has been read once, and waits for this routine alone."""
    message_id: str | None = None
    fingerprint: str | None = None
    position: int | None = None
    """None until it is stored."""
    failures: int = 0

    def origin(self, connection_id: str) -> dict[str, Any]:
        return self._asdict() | {"connection_id": connection_id}


async def listed(tx: Transaction, connection_id: str, most: int) -> list[Unread]:
    query = select(*unread.c[Unread._fields]).filter_by(
        connection_id=connection_id, routine_id=None
    )
    query = query.where(unread.c.retry_at <= tx.now).order_by(unread.c.position).limit(most)
    return [Unread(*row) for row in await tx.rows(query)]


async def with_room(tx: Transaction, connection_id: str, limit: int, most: int) -> list[Unread]:
    rows = await tx.rows(_WITH_ROOM, connection_id=connection_id, limit=limit, most=most)
    return [Unread(*row) for row in rows]


async def add(tx: Transaction, connection_id: str, mails: Sequence[Unread]) -> None:
    if mails:
        rows = as_json([each._asdict() for each in mails])
        await tx.execute(_ADD, connection_id=connection_id, mails=rows)


async def remove(tx: Transaction, mails: Sequence[Unread]) -> None:
    if positions := [each.position for each in mails if each.position is not None]:
        await tx.execute(delete(unread).where(unread.c.position.in_(positions)))


async def put_off(tx: Transaction, mail: Unread, error: InboxError) -> None:
    """Let the rest pass an email that the server keeps failing to hand over."""
    if mail.position is None or error.lasting or error.retry_after:
        return
    delay = timedelta(seconds=min(10 * (2 ** min(mail.failures, 10) - 1), MAX_RETRY_SECONDS))
    later = {"failures": mail.failures + 1, "retry_at": tx.now + delay}
    await tx.execute(update(unread).where(unread.c.position == mail.position).values(later))
