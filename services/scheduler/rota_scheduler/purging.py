"""Removing every trace of a routine that was deleted with `purge`, apart from what it cost."""

from rota.db import Transaction
from rota_scheduler.removal import remove

# Admission first skips what was still waiting, and until then may write more history.
_CLAIM = """
    SELECT r.id, r.account_id FROM purges p JOIN routines r ON r.id = p.routine_id
    WHERE r.deleted_at IS NOT NULL
      AND NOT EXISTS (SELECT FROM runs WHERE account_id = r.account_id AND routine_id = r.id
                                         AND status IN ('queued', 'running', 'waiting'))
      AND NOT EXISTS (SELECT FROM intakes i JOIN queues q USING (routine_id)
                      WHERE routine_id = r.id AND i.accepted > q.taken)
    LIMIT 1 FOR UPDATE OF p SKIP LOCKED
"""
_RECHECK_SECONDS = 0.5

_OF_ROUTINE = "SELECT id FROM {} WHERE routine_id = %(id)s"
_OF_ACCOUNT = _OF_ROUTINE + " AND account_id = %(account_id)s"
HISTORY = {
    **{
        table: _OF_ROUTINE.format(table)
        for table in (
            *("notice_requests", "notices", "deliveries", "approvals", "grants"),
            *("backtests", "runs", "triggers", "routine_changes"),
        )
    },
    # Its own conversation whole, and its posts in those that are no routine's.
    "messages": """
        SELECT m.id FROM conversations c, LATERAL (
            SELECT id FROM messages
            WHERE conversation_id = c.id AND %(id)s IN (c.routine_id, routine_id) OFFSET 0
        ) m
        WHERE c.account_id = %(account_id)s AND coalesce(c.routine_id = %(id)s, true)
    """,
    "memories": "SELECT id FROM memories WHERE kept_for = %(id)s",
    "revisions": "SELECT id FROM revisions WHERE owner_id = %(id)s",
}
LAST = {
    "conversations": _OF_ACCOUNT.format("conversations"),
    "routines": "SELECT id FROM routines WHERE id = %(id)s",
}
A_FEW_ROWS = {
    "reported": "subject_id",
    **dict.fromkeys(
        ("contexts", "expectation_checks", "due_times", "intakes", "queues", "purges"), "routine_id"
    ),
}


async def purge_batch(tx: Transaction) -> float | None:
    """Returns the seconds until it is next wanted."""
    routine = await tx.row(_CLAIM)
    if routine is None:
        return (
            _RECHECK_SECONDS if await tx.row("SELECT true AS waits FROM purges LIMIT 1") else None
        )
    if not await remove(tx, HISTORY, **routine._asdict()):
        await remove(tx, LAST, **routine._asdict())
        for table, column in A_FEW_ROWS.items():
            await tx.execute(f"DELETE FROM {table} WHERE {column} = %(id)s", id=routine.id)
    return 0
