"""Pausing the routines of an account that nobody has used for `idle_days`."""

from datetime import datetime

from sqlalchemy import select

from rota import notices, routines, tables
from rota.db import Transaction

_IDLE_ACCOUNT = """
    SELECT id FROM accounts a
    WHERE (%(default)s::float8 IS NOT NULL OR strpos(limits, 'idle_days') > 0)
      AND extract(epoch FROM %(now)s - last_used_at) > 86400 * CASE
          WHEN limits::jsonb ? 'idle_days' THEN (limits::jsonb ->> 'idle_days')::float8
          ELSE %(default)s END
      AND (idle_paused_at IS NULL OR idle_paused_at < last_used_at)
      AND EXISTS (SELECT FROM routines WHERE account_id = a.id AND state = 'active'
                                         AND deleted_at IS NULL OFFSET 0)
    LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
"""


async def pause_idle_account(tx: Transaction, now: datetime) -> bool:
    """Pause one idle account's routines, with one notice. False if no account is idle."""
    account_id = await tx.value(_IDLE_ACCOUNT, now=now, default=tx.settings.limits.idle_days)
    if account_id is None:
        return False
    query = select(tables.routines).filter_by(
        account_id=account_id, state="active", deleted_at=None
    )
    active = await tx.rows(query.order_by(tables.routines.c.id).with_for_update(key_share=True))
    for routine in active:
        await routines.pause(tx, routine, "idle")
    if active:
        tx.change(tables.accounts, account_id, idle_paused_at=now)
        notices.request(tx, "idle", account_id, routine_ids=[routine.id for routine in active])
    return True
