"""Removing what is older than each account's `history_days`.

IDs sort by age, so no table needs an index on a time.
"""

from datetime import datetime, timedelta

from rota.db import Database, Row, Transaction, as_json
from rota.ids import first_id_at
from rota_scheduler.removal import remove

# Senders retry for days, and a retry is a duplicate only while the first trigger is kept.
DELIVERY_IDS_KEPT = timedelta(days=7)
EVENTS_KEPT = timedelta(days=7)
_ACCOUNTS_AT_ONCE = 100
# Held for one transaction, so that replicas do not queue behind each other's deletes.
_TAKE_TURN = "SELECT pg_try_advisory_xact_lock(hashtext('rota.pruning'))"
_ACCOUNTS = "SELECT id, limits FROM accounts WHERE id > %(after)s ORDER BY id LIMIT %(most)s"


def _old(table: str, prefix: str, condition: str) -> str:
    return f"""
        SELECT old.id FROM json_to_recordset(%(accounts)s)
            AS a(id text, before timestamptz, mark text), LATERAL (
            SELECT id FROM {table} t
            WHERE account_id = a.id AND id < '{prefix}' || a.mark AND {condition} OFFSET 0
        ) old
    """


# In this order, since an approval or a delivery keeps its run, and a run its triggers.
_OF_ACCOUNTS = {
    "notices": _old("notices", "ntc", "created_at < a.before"),
    "deliveries": _old("deliveries", "dlv", "status <> 'pending' AND created_at < a.before"),
    "approvals": _old(
        "approvals",
        "apr",
        """status <> 'pending' AND coalesce(decided_at, expires_at) < a.before
           AND NOT EXISTS (SELECT FROM runs
                           WHERE id = t.run_id AND finished_at IS NULL OFFSET 0)""",
    ),
    "runs": _old(
        "runs",
        "run",
        """finished_at < a.before
           AND NOT EXISTS (SELECT FROM approvals WHERE run_id = t.id OFFSET 0)
           AND NOT EXISTS (SELECT FROM deliveries WHERE run_id = t.id OFFSET 0)""",
    ),
    "triggers": _old(
        "triggers",
        "trg",
        """(verdict <> 'accepted' OR run_id IS NOT NULL)
           AND coalesce(last_occurred_at, occurred_at) < a.before
           AND (key = '' AND kind <> 'email' OR occurred_at < %(keys_before)s)
           AND NOT EXISTS (SELECT FROM runs WHERE id = t.run_id OFFSET 0)""",
    ),
    "messages": """
        SELECT old.id FROM json_to_recordset(%(accounts)s) AS a(id text, mark text), LATERAL (
            SELECT m.id FROM conversations c, LATERAL (
                SELECT id FROM messages
                WHERE conversation_id = c.id AND id < 'msg' || a.mark OFFSET 0
            ) m WHERE c.account_id = a.id OFFSET 0
        ) old
    """,
}
_SHARED = {
    # An event that the bus has not yet taken is still owed.
    "events": """
        SELECT id FROM events
        WHERE id < 'evt' || %(events_mark)s AND id NOT IN (SELECT unnest(event_ids) FROM outbox)
    """,
    "dead_letters": "SELECT id FROM dead_letters WHERE created_at < %(before)s",
    "presences": "SELECT id FROM presences WHERE seen_at < %(before)s",
    "backtests": """
        SELECT id FROM backtests b GROUP BY id
        HAVING NOT bool_or(EXISTS (SELECT FROM runs WHERE id = b.new_run_id))
    """,
}


class Pruning:
    """Goes round the accounts, a few at a time, and then the tables that they share."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._after = ""
        self._longest_days = 0

    async def step(self, now: datetime | None = None) -> float | None:
        async with self._db.begin(keyed=True) as tx:
            if not await tx.value(_TAKE_TURN):
                return None
            now = now or tx.now
            accounts = await tx.rows(_ACCOUNTS, after=self._after, most=_ACCOUNTS_AT_ONCE)
            if accounts:
                has_more = await self._prune_accounts(tx, list(accounts), now)
            else:
                has_more = await self._prune_shared(tx, now)
        if not has_more:
            self._after = accounts[-1].id if accounts else ""
        return 0 if has_more or accounts else None

    async def _prune_accounts(self, tx: Transaction, accounts: list[Row], now: datetime) -> bool:
        bounds = []
        for account in accounts:
            days = tx.limits.of(account.limits).history_days
            self._longest_days = max(self._longest_days, days)
            before = now - timedelta(days=days)
            bounds.append({"id": account.id, "before": before, "mark": first_id_at("", before)})
        keys_before = now - DELIVERY_IDS_KEPT
        return await remove(tx, _OF_ACCOUNTS, accounts=as_json(bounds), keys_before=keys_before)

    async def _prune_shared(self, tx: Transaction, now: datetime) -> bool:
        await tx.execute("DELETE FROM sign_in_links WHERE expires_at < %(now)s", now=now)
        # Why reads the presences, for as far back as any account keeps its history.
        days = max(self._longest_days, tx.settings.limits.history_days)
        events_mark = first_id_at("", now - EVENTS_KEPT)
        return await remove(tx, _SHARED, before=now - timedelta(days=days), events_mark=events_mark)
