"""Which routine a URL belongs to, remembered so that a call costs no look-up.

Nothing here expires. Recording a call compares the stamp, and says when it is out of date.
"""

from collections import OrderedDict
from typing import NamedTuple

from rota.db import Database, Row
from rota.secrets import hashed
from rota.webhooks import Verify
from rota_ingress.checks import Rules
from rota_ingress.patience import ImpatientBatcher

# About a kilobyte each.
_MOST_REMEMBERED = 50_000

_FIND = """
    SELECT r.webhook_hash, r.id, r.version + a.version AS stamp, a.limits, r.verify,
           r.config #>> '{start,filter}' AS filter,
           r.config #>> '{start,delivery_id}' AS delivery_id
    FROM routines r JOIN accounts a ON a.id = ANY(ARRAY[r.account_id])
    WHERE r.webhook_hash = ANY(%(hashes)s)
"""


class Hook(NamedTuple):
    routine_id: str
    stamp: int
    rules: Rules


class Hooks:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._remembered: OrderedDict[str, Hook] = OrderedDict()
        self._lookups = ImpatientBatcher(self._find)
        self.remembered = self._remembered.get

    async def look_up(self, token: str) -> Hook | None:
        row = await self._lookups.submit(hashed(token))
        self._remembered.pop(token, None)
        if row is None:
            return None
        if len(self._remembered) >= _MOST_REMEMBERED:
            self._remembered.popitem(last=False)
        hook = self._remembered[token] = Hook(row.id, row.stamp, self._rules(row, token))
        return hook

    async def _find(self, hashes: list[str]) -> list[Row | None]:
        async with self._db.begin(keyed=True) as tx:
            rows = await tx.rows(_FIND, hashes=list(set(hashes)))
        found = {row.webhook_hash: row for row in rows}
        return [found.get(each) for each in hashes]

    def _rules(self, row: Row, token: str) -> Rules:
        verify = row.verify and Verify.model_validate_json(self._db.secrets.open(row.verify))
        # A very short secret would be found by chance in ordinary headers.
        secrets = [secret for secret in verify.secrets if len(secret) >= 8] if verify else []
        body_bytes = self._db.limits.of(row.limits).webhook_body_bytes
        return Rules(body_bytes, verify, row.filter, row.delivery_id, (token, *secrets))
