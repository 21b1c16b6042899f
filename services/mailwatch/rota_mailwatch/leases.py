"""Which replica watches which inbox. A claim raises `attempt`, which fences every later write."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, update

from rota.db import Row, Transaction, as_json
from rota.tables.mailwatch import watches

# An inbox is wanted from when a routine last left draft or was pointed at it.
_ADD = """
    INSERT INTO watches (connection_id, since)
    SELECT r.inbox_id, min(change.changed_at)
    FROM routines r
    JOIN connections c ON c.id = r.inbox_id AND c.deleted_at IS NULL
    JOIN routine_changes change ON change.routine_id = r.id AND change.state <> 'draft'
    WHERE r.inbox_id IS NOT NULL
      AND NOT EXISTS (SELECT FROM watches WHERE connection_id = r.inbox_id)
      AND NOT EXISTS (
        SELECT FROM routine_changes later JOIN revisions v ON v.id = later.revision_id
        WHERE later.routine_id = r.id AND later.changed_at > change.changed_at
          AND v.config -> 'start' ->> 'connection_id' <> r.inbox_id
      )
    GROUP BY r.inbox_id ORDER BY r.inbox_id
    ON CONFLICT DO NOTHING
"""
_DROP = """
    DELETE FROM watches WHERE connection_id IN (
        SELECT connection_id FROM watches w
        WHERE NOT EXISTS (SELECT FROM connections WHERE id = w.connection_id AND deleted_at IS NULL)
           OR NOT EXISTS (SELECT FROM routines WHERE inbox_id = w.connection_id)
          AND NOT EXISTS (SELECT FROM unread WHERE connection_id = w.connection_id)
        FOR UPDATE SKIP LOCKED
    )
"""
_CLAIM = """
    UPDATE watches SET attempt = attempt + 1, lease_until = %(until)s
    WHERE connection_id = ANY(ARRAY(
        SELECT connection_id FROM watches WHERE {}
        LIMIT %(most)s FOR NO KEY UPDATE SKIP LOCKED
    ))
    RETURNING connection_id, attempt
"""
_CLAIM_FREE = _CLAIM.format("lease_until <= now()")
_CLAIM_OTHERS = _CLAIM.format("connection_id <> ALL(%(held)s::text[]) ORDER BY random()")
# A replica that has just died still counts, which errs towards moving nothing.
_SHARE = """
    SELECT (SELECT count(*) FROM watches) / count(*) FROM presences
    WHERE service = 'mailwatch' AND seen_at > now() - make_interval(secs => %(lease)s)
    HAVING count(*) > 1
"""
_EXTEND = """
    UPDATE watches w SET lease_until = %(until)s
    FROM json_to_recordset(%(held)s) AS held(connection_id text, attempt int)
    JOIN connections c ON c.id = held.connection_id
    JOIN accounts a ON a.id = c.account_id
    WHERE w.connection_id = held.connection_id AND w.attempt = held.attempt
    RETURNING w.connection_id, w.attempt, c.version + a.version AS stamp
"""


class Lease(NamedTuple):
    connection_id: str
    attempt: int

    @property
    def matches(self) -> ColumnElement[bool]:
        return (watches.c.connection_id == self.connection_id) & (watches.c.attempt == self.attempt)


class LeaseLost(Exception):
    """Another replica has the inbox, or no routine wants it any more."""


async def follow_routines(tx: Transaction) -> None:
    await tx.execute(_ADD)
    await tx.execute(_DROP)


async def claim(tx: Transaction, most: int) -> list[Lease]:
    return [Lease(*row) for row in await tx.rows(_CLAIM_FREE, most=most, until=_one_lease_on(tx))]


async def even_out(tx: Transaction, held: Collection[Lease], most: int) -> list[Lease]:
    """Take inboxes from other replicas, while this one has less than an even share."""
    share = await tx.value(_SHARE, lease=tx.settings.lease_seconds) or 0
    if (most := min(most, share - len(held))) <= 0:
        return []
    ids = [each.connection_id for each in held]
    rows = await tx.rows(_CLAIM_OTHERS, held=ids, most=most, until=_one_lease_on(tx))
    return [Lease(*row) for row in rows]


async def renew(tx: Transaction, held: Collection[Lease]) -> dict[Lease, int]:
    """Those still held, each with a number that changes with its connection or its limits."""
    return await _extend(tx, held, _one_lease_on(tx))


async def release(tx: Transaction, held: Collection[Lease]) -> None:
    await _extend(tx, held, tx.now)


async def write(tx: Transaction, lease: Lease, **columns: object) -> Row:
    """Change the watch's row, which stays locked until the transaction ends."""
    row = await tx.row(update(watches).where(lease.matches).values(columns).returning(watches))
    if row is None:
        raise LeaseLost
    return row


async def _extend(tx: Transaction, held: Collection[Lease], until: datetime) -> dict[Lease, int]:
    rows = await tx.rows(_EXTEND, held=as_json([each._asdict() for each in held]), until=until)
    return {Lease(row.connection_id, row.attempt): row.stamp for row in rows}


def _one_lease_on(tx: Transaction) -> datetime:
    return tx.now + timedelta(seconds=tx.settings.lease_seconds)
