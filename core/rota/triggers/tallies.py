"""Repeated refusals and duplicates share a row with a count, so a flood cannot fill the disk."""

from typing import Any

from rota import notices
from rota.db import Transaction, as_json
from rota.ids import new_id
from rota.triggers.offers import Offer, Outcome, stored_key

_COUNT = """
    INSERT INTO triggers AS t (
        id, account_id, routine_id, kind, verdict, reason, message, key, fingerprint, tally,
        count, original_id, occurred_at, last_occurred_at
    )
    SELECT id, account_id, routine_id, kind, verdict, reason, message, key, id, tally,
           count, original_id, now(), now()
    FROM json_to_recordset(%(tallies)s) AS r(
        id text, account_id text, routine_id text, kind text, verdict text, reason text,
        message text, key text, tally text, count bigint, original_id text
    )
    ON CONFLICT (routine_id, tally) WHERE tally IS NOT NULL DO UPDATE SET
        count = t.count + excluded.count, last_occurred_at = now(), message = excluded.message,
        key = CASE WHEN t.key = excluded.key THEN t.key ELSE '' END
    RETURNING id, routine_id, tally
"""
_LOST = ("rate_limited", "queue_full")


class Tallies:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._rows: dict[tuple[str, str], dict[str, Any]] = {}
        self._places: list[tuple[int, tuple[str, str]]] = []

    def count(self, place: int, offer: Offer, account_id: str, outcome: Outcome) -> None:
        """Duplicates share a row with those of the same trigger; the rest, by reason and hour."""
        tally = outcome.trigger_id or f"{outcome.reason} {self._tx.now:%Y-%m-%dT%H}"
        name, key = (offer.routine_id, tally), stored_key(offer.key)
        if row := self._rows.get(name):
            row["count"] += 1
            row["key"] = key if row["key"] == key else ""
        else:
            self._rows[name] = {
                "id": new_id("trg"),
                "account_id": account_id,
                "routine_id": offer.routine_id,
                "kind": offer.kind,
                "verdict": outcome.verdict,
                "reason": outcome.reason,
                "message": outcome.message,
                "key": key,
                "tally": tally,
                "count": 1,
                "original_id": outcome.trigger_id,
            }
        if outcome.trigger_id is None:
            self._places.append((place, name))

    async def store(self, outcomes: list[Outcome]) -> None:
        """Also gives each outcome that has no trigger the ID of the row that counts it."""
        if not self._rows:
            return
        stored = await self._tx.rows(_COUNT, tallies=as_json(list(self._rows.values())))
        ids = {(row.routine_id, row.tally): row.id for row in stored}
        for place, name in self._places:
            outcomes[place] = outcomes[place]._replace(trigger_id=ids[name])
        for name, row in self._rows.items():
            if row["reason"] in _LOST and ids[name] == row["id"]:
                about = {"routine_id": row["routine_id"], "reason": row["reason"]}
                notices.request(self._tx, "lost", row["account_id"], **about)
