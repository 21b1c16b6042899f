"""Events that a handler kept failing on, set aside so that they hold up nothing."""

from collections.abc import Sequence

from sqlalchemy import delete, select

from rota.db import Announcement, Row, Transaction
from rota.ids import new_id
from rota.tables import dead_letters


def keep(tx: Transaction, consumer: str, subject: str, body: bytes, error: str) -> None:
    tx.add(
        dead_letters, id=new_id("dlt"), consumer=consumer, subject=subject, body=body, error=error
    )


async def latest(tx: Transaction, limit: int = 200) -> Sequence[Row]:
    return await tx.rows(select(dead_letters).order_by(dead_letters.c.id.desc()).limit(limit))


def again(letter: Row) -> Announcement:
    """The letter as a new message. The event inside keeps its ID."""
    return Announcement(new_id("evt"), letter.subject, letter.body, None)


async def discard(tx: Transaction, letter_ids: Sequence[str]) -> int:
    return await tx.execute(delete(dead_letters).where(dead_letters.c.id.in_(letter_ids)))
