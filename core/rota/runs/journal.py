"""What a run has done, step by step, and what that has cost."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import from_json

from rota import days
from rota.db import Transaction, as_json
from rota.tables import journal

# Rows are locked in one order, the days' and then the months', so that runners cannot deadlock.
_ADD_SPEND = """
    WITH used AS MATERIALIZED (
        SELECT r.account_id, u.day, coalesce(r.routine_id, '') AS routine_id, r.agent_id,
               coalesce(r.model, '') AS model, sum(u.input_tokens) AS input_tokens,
               sum(u.output_tokens) AS output_tokens, coalesce(sum(u.cost_usd), 0) AS cost_usd,
               bool_or(u.cost_usd IS NULL) AS has_unknown_cost
        FROM json_to_recordset(%(usages)s)
            AS u(run_id text, day date, input_tokens bigint, output_tokens bigint, cost_usd float8)
        JOIN runs r ON r.id = ANY(ARRAY[u.run_id])
        GROUP BY 1, 2, 3, 4, 5
    ), months AS (
        INSERT INTO monthly_spend AS m (account_id, month, cost_usd)
        SELECT account_id, date_trunc('month', day::timestamp)::date, sum(cost_usd) FROM used
        GROUP BY 1, 2 ORDER BY 1, 2
        ON CONFLICT (account_id, month) DO UPDATE SET cost_usd = m.cost_usd + excluded.cost_usd
    )
    INSERT INTO spend AS s (
        account_id, day, routine_id, agent_id, model,
        input_tokens, output_tokens, cost_usd, has_unknown_cost
    )
    SELECT * FROM used ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT (account_id, day, routine_id, agent_id, model) DO UPDATE SET
        input_tokens = s.input_tokens + excluded.input_tokens,
        output_tokens = s.output_tokens + excluded.output_tokens,
        cost_usd = s.cost_usd + excluded.cost_usd,
        has_unknown_cost = s.has_unknown_cost OR excluded.has_unknown_cost
"""
_ZONES_OF_RUNS = """
    SELECT r.id, a.timezone FROM runs r JOIN accounts a ON a.id = ANY(ARRAY[r.account_id])
    WHERE r.id = ANY(%(ids)s)
"""
_SPENT_IN = """
    SELECT a.id, (
        SELECT coalesce(sum(cost_usd), 0) FROM monthly_spend
        WHERE account_id = a.id AND month = a.month
    ) AS spent
    FROM json_to_recordset(%(accounts)s) AS a(id text, month date)
"""
# The last write that was sent, and what next came of it.
_LAST_WRITE = """
    SELECT data FROM journal
    WHERE run_id = %(id)s AND kind IN ('intent', 'asked', 'result') AND position >= (
        SELECT max(position) FROM journal WHERE run_id = %(id)s AND kind = 'intent'
    )
    ORDER BY position LIMIT 2
"""


class Usage(NamedTuple):
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None: the model has no known price.

    def plus(self, other: Usage) -> Usage:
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
    if charged := [page for page in pages if page.usage != NO_USAGE]:
        zones = await tx.rows(_ZONES_OF_RUNS, ids=[page.run_id for page in charged])
        day = {run_id: days.day_at(tx.now, zone) for run_id, zone in zones}
        usages = [{"run_id": p.run_id, "day": day[p.run_id], **p.usage._asdict()} for p in charged]
        await tx.execute(_ADD_SPEND, usages=as_json(usages))
    for page in pages:
        for position, kind, data in page.entries:
            tx.add(journal, run_id=page.run_id, position=position, kind=kind, data=data)


async def read(tx: Transaction, run_id: str) -> list[Entry]:
    query = "SELECT position, kind, data FROM journal WHERE run_id = %(id)s ORDER BY position"
    return [Entry(*row) for row in await tx.rows(query, id=run_id)]


async def with_warning(tx: Transaction, run_id: str, message: str | None) -> str | None:
    """The message for a run that is ended from outside, naming any write that is in doubt."""
    # An intent commits under this lock, so none can come between the reading and the ending.
    await tx.execute("SELECT FROM runs WHERE id = %(id)s FOR UPDATE", id=run_id)
    match [from_json(row.data) for row in await tx.rows(_LAST_WRITE, id=run_id)]:
        case [{"tool": tool}] | [{"tool": tool}, {"why": "unconfirmed"}]:
            warning = f"Its call of {tool} was sent and never answered, and may have taken effect."
            return f"{message or ''} {warning} Check that before it is done again.".lstrip()
    return message


async def spent_this_month(tx: Transaction, account_ids: Sequence[str]) -> dict[str, float]:
    """The month is the calendar's, in the account's zone."""
    today = await days.today_of_each(tx, account_ids)
    accounts = [{"id": each, "month": day.replace(day=1)} for each, day in today.items()]
    return dict(await tx.rows(_SPENT_IN, accounts=as_json(accounts)))
