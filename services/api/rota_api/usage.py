"""Tokens and cost, summed by day, routine, agent and model."""

from datetime import date, timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rota import days
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.problems import invalid
from rota.runs import journal
from rota_api.views import Paging, View

_USUAL_DAYS = 30
_FIGURES = """
    coalesce(sum(input_tokens), 0)::bigint AS input_tokens,
    coalesce(sum(output_tokens), 0)::bigint AS output_tokens,
    coalesce(sum(cost_usd), 0) AS cost_usd,
    coalesce(bool_or(has_unknown_cost), false) AS has_unknown_cost
"""
# In two steps, so that each of a busy account's rows is added to two sums and not to five.
# Names are not joined: the planner expects far more sums than there are, and reads every routine.
_SUMS = f"""
    WITH coarse AS (
        SELECT day, routine_id, agent_id, model, {_FIGURES} FROM spend
        WHERE account_id = %(account_id)s AND day BETWEEN %(since)s AND %(until)s
          AND (%(routine_id)s::text IS NULL OR routine_id = %(routine_id)s)
          AND (%(agent_id)s::text IS NULL OR agent_id = %(agent_id)s)
        GROUP BY GROUPING SETS (day, (routine_id, agent_id, model))
    ), sums AS (
        SELECT * FROM coarse WHERE day IS NOT NULL
        UNION ALL
        SELECT NULL, routine_id, agent_id, model, {_FIGURES} FROM coarse WHERE day IS NULL
        GROUP BY GROUPING SETS (routine_id, agent_id, model, ())
    )
    SELECT *, coalesce(
        (SELECT name FROM routines WHERE id = sums.routine_id),
        (SELECT name FROM agents WHERE id = sums.agent_id)
    ) AS name FROM sums
    ORDER BY day DESC, cost_usd DESC, input_tokens DESC, name, model
"""

# An instant stands for its day.
_Day = Annotated[date, BeforeValidator(lambda given: str(given)[:10]), Field(ge=date(2000, 1, 1))]


class UsageQuery(Paging):
    limit: Annotated[int, Field(ge=1, le=200)] = 200
    cursor: Annotated[str, Field(pattern=r"^[0-9-]{10}$")] | None = None
    since: _Day | None = None
    until: _Day | None = None
    """Included."""
    routine_id: str | None = None
    agent_id: str | None = None


class Sum(View):
    day: date | None = None
    routine_id: str | None = None
    agent_id: str | None = None
    model: str | None = None
    name: str | None = None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """Of the models that have a price. Null if none has."""
    has_unknown_cost: bool


class Usage(View):
    since: date
    until: date
    total: Sum
    items: list[Sum]
    """The days, in the account's zone, that had any usage."""
    next_cursor: str | None
    by_routine: list[Sum]
    by_agent: list[Sum]
    by_model: list[Sum]
    month_cost_usd: float
    monthly_budget_usd: float | None


async def read(tx: Transaction, caller: Caller, query: UsageQuery) -> Usage:
    """Tokens and cost by day, routine, agent and model: by default, for the last 30 days."""
    until = query.until or await days.today(tx, caller.account_id)
    since = query.since or until - timedelta(days=_USUAL_DAYS - 1)
    if query.until and since > until:
        raise invalid({"since": "The period ends before it starts."})
    scope = {"routine_id": query.routine_id, "agent_id": query.agent_id}
    rows = await tx.rows(_SUMS, account_id=caller.account_id, since=since, until=until, **scope)
    by: dict[str, list[Sum]] = {key: [] for key in ("day", "routine_id", "agent_id", "model", "")}
    for row in rows:
        by[next((key for key in by if getattr(row, key, None) is not None), "")].append(_sum(row))
    daily = [each for each in by["day"] if not query.cursor or str(each.day) < query.cursor]
    return Usage(
        since=since,
        until=until,
        total=by[""][0],
        items=daily[: query.limit],
        next_cursor=str(daily[query.limit - 1].day) if len(daily) > query.limit else None,
        by_routine=by["routine_id"],
        by_agent=by["agent_id"],
        by_model=by["model"],
        month_cost_usd=(await journal.spent_this_month(tx, [caller.account_id]))[caller.account_id],
        monthly_budget_usd=caller.limits.monthly_budget_usd,
    )


def _sum(row: Row) -> Sum:
    fields: dict[str, Any] = {"routine_id": None, "name": "Chat"} if row.routine_id == "" else {}
    if row.has_unknown_cost and not row.cost_usd:
        fields["cost_usd"] = None
    return Sum.of(row, **fields)
