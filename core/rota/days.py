"""An account's days. They are worked out here, as Postgres may not know every zone that we do."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from rota.db import Transaction

_ZONES = "SELECT id, timezone FROM accounts WHERE id = ANY(%(ids)s)"


def day_at(instant: datetime, zone: str) -> date:
    return instant.astimezone(ZoneInfo(zone)).date()


def start_of(day: date, zone: str) -> datetime:
    """Midnight, or the instant at which the clocks jump over it."""
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


async def today(tx: Transaction, account_id: str) -> date:
    return (await today_of_each(tx, [account_id]))[account_id]


async def today_of_each(tx: Transaction, account_ids: Sequence[str]) -> dict[str, date]:
    rows = await tx.rows(_ZONES, ids=list(account_ids))
    return {row.id: day_at(tx.now, row.timezone) for row in rows}
