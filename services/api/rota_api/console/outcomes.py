"""How runs ended, for the strips and the chart. Every member may see their account's statuses."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from rota.db import Transaction
from rota.ids import first_id_at
from rota_api.console.charts import Series

STRIP = 10

_RECENT = """
    SELECT routine.id, ARRAY(
        SELECT status FROM runs WHERE routine_id = routine.id AND NOT dry_run AND kind <> 'approval'
        ORDER BY id DESC LIMIT %(strip)s
    ) AS statuses
    FROM unnest(%(ids)s::text[]) AS routine(id)
"""
# Each count reads one range of the index on account, status and ID, and none of the table.
_BY_DAY = """
    SELECT day.day, wanted.status, (
        SELECT count(*) FROM runs
        WHERE account_id = %(account_id)s AND status = wanted.status
          AND id >= day.first_id AND id < day.end_id
    ) AS count
    FROM unnest(%(days)s::date[], %(firsts)s::text[], %(ends)s::text[]) day(day, first_id, end_id),
         unnest(%(statuses)s::text[]) AS wanted(status)
"""
_GROUPS = (
    ("Succeeded", "good", ("succeeded",)),
    ("Failed", "bad", ("failed", "out_of_budget")),
    ("Expired", "warn", ("expired",)),
    ("Skipped or stopped", "plain", ("skipped", "stopped")),
)


async def recent(tx: Transaction, routine_ids: Sequence[str]) -> dict[str, list[str]]:
    """Each routine's last statuses, oldest first."""
    rows = await tx.rows(_RECENT, ids=list(routine_ids), strip=STRIP)
    return {row.id: row.statuses[::-1] for row in rows}


async def by_day(
    tx: Transaction, account_id: str, days: Sequence[date], zone: ZoneInfo
) -> list[Series]:
    edges = [*days, days[-1] + timedelta(days=1)]
    ids = [first_id_at("run", datetime.combine(day, time(), zone)) for day in edges]
    group_of = {status: name for name, _, statuses in _GROUPS for status in statuses}
    wanted = {"days": list(days), "firsts": ids[:-1], "ends": ids[1:], "statuses": list(group_of)}
    counts: dict[str, Counter[date]] = defaultdict(Counter)
    for day, status, count in await tx.rows(_BY_DAY, account_id=account_id, **wanted):
        counts[group_of[status]][day] += count
    return [Series(name, tone, counts[name]) for name, tone, _ in _GROUPS]
