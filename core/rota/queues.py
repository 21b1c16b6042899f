"""Telling admission where to look. A routine's queue has the routine's ID."""

from datetime import datetime

from rota.db import Transaction
from rota.tables import ready
from rota_contracts import Data, WorkReady

_WAKE_ACCOUNT = """
    INSERT INTO ready (account_id, queue_id, ready_at)
    SELECT DISTINCT account_id, queue_id, now() FROM runs
    WHERE account_id = %(account_id)s AND status = 'queued'
"""


def mark_ready(tx: Transaction, account_id: str, queue_id: str, at: datetime | None = None) -> None:
    """For a transaction whose own event, or own process, wakes a runner."""
    tx.add(ready, account_id=account_id, queue_id=queue_id, ready_at=at or tx.now)


def mark_arrival(tx: Transaction, account_id: str, routine_id: str, pool: str) -> None:
    """A new trigger needs a slot in that pool. Admission may leave it until one is free."""
    tx.add(ready, account_id=account_id, queue_id=routine_id, ready_at=tx.now, arrival=pool)


def wake(tx: Transaction, account_id: str, queue_id: str) -> None:
    mark_ready(tx, account_id, queue_id)
    tx.announce(WorkReady, Data(account_id=account_id))


async def wake_account(tx: Transaction, account_id: str) -> None:
    """Have every queued run looked at again: its limits, agent, creator or channel changed."""
    if await tx.execute(_WAKE_ACCOUNT, account_id=account_id):
        tx.announce(WorkReady, Data(account_id=account_id))
