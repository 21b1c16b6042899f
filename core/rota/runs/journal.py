"""What a run has done, step by step, and what that has cost."""

from collections.abc import Sequence
from typing import NamedTuple

from rota.db import Transaction, as_json
from rota.tables import journal

_ADD_SPEND = """
    INSERT INTO spend AS s (
        account_id, day, routine_id, agent_id, model,
        input_tokens, output_tokens, cost_usd, has_unknown_cost
    )
    SELECT r.account_id, (now() AT TIME ZONE a.timezone)::date, coalesce(r.routine_id, ''),
           r.agent_id, coalesce(r.model, ''), sum(u.input_tokens), sum(u.output_tokens),
           coalesce(sum(u.cost_usd), 0), bool_or(u.cost_usd IS NULL)
    FROM json_to_recordset(%(usages)s)
        AS u(run_id text, input_tokens bigint, output_tokens bigint, cost_usd float8)
    JOIN runs r ON r.id = ANY(ARRAY[u.run_id])
    JOIN accounts a ON a.id = ANY(ARRAY[r.account_id])
    GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT (account_id, day, routine_id, agent_id, model) DO UPDATE SET
        input_tokens = s.input_tokens + excluded.input_tokens,
        output_tokens = s.output_tokens + excluded.output_tokens,
        cost_usd = s.cost_usd + excluded.cost_usd,
        has_unknown_cost = s.has_unknown_cost OR excluded.has_unknown_cost
"""
_SPENT_THIS_MONTH = """
    SELECT a.id, (
        SELECT coalesce(sum(cost_usd), 0) FROM spend
        WHERE account_id = a.id AND day >= date_trunc('month', now() AT TIME ZONE a.timezone)::date
    ) AS spent
    FROM accounts a WHERE a.id = ANY(%(ids)s)
"""


class Usage(NamedTuple):
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None: the model has no known price.

    def plus(self, other: "Usage") -> "Usage":
        cost = None
        if self.cost_usd is not None and other.cost_usd is not None:
            cost = self.cost_usd + other.cost_usd
        tokens_in = self.input_tokens + other.input_tokens
        return Usage(tokens_in, self.output_tokens + other.output_tokens, cost)


NO_USAGE = Usage()


class Entry(NamedTuple):
    position: int
    kind: str
    data: bytes  # JSON


class Page(NamedTuple):
    """Entries that a runner has yet to store, and their cost."""

    run_id: str
    attempt: int
    entries: Sequence[Entry] = ()
    usage: Usage = NO_USAGE


async def store(tx: Transaction, pages: Sequence[Page]) -> None:
    """The caller has fenced each run, and adds the usage to its row."""
    usages = [{"run_id": p.run_id, **p.usage._asdict()} for p in pages if p.usage != NO_USAGE]
    if usages:
        await tx.execute(_ADD_SPEND, usages=as_json(usages))
    for page in pages:
        for position, kind, data in page.entries:
            tx.add(journal, run_id=page.run_id, position=position, kind=kind, data=data)


async def read(tx: Transaction, run_id: str) -> list[Entry]:
    query = "SELECT position, kind, data FROM journal WHERE run_id = %(id)s ORDER BY position"
    return [Entry(*row) for row in await tx.rows(query, id=run_id)]


async def spent_this_month(tx: Transaction, account_ids: Sequence[str]) -> dict[str, float]:
    """The month is the calendar's, in the account's zone."""
    return dict(await tx.rows(_SPENT_THIS_MONTH, ids=list(account_ids)))
