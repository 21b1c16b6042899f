"""How runs ended, for the strips and the chart. Every member may see their account's statuses."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import get_args
from zoneinfo import ZoneInfo

from rota.days import start_of
from rota.db import Transaction
from rota.ids import first_id_at
from rota.runs.statuses import Status
from rota_api.console.charts import Series

STRIP = 10

_RECENT = """
    SELECT routine.id, ARRAY(
        SELECT status FROM runs WHERE routine_id = routine.id AND NOT dry_run AND kind <> 'approval'
        ORDER BY id DESC LIMIT %(strip)s
    ) AS statuses
    FROM unnest(%(ids)s::text[]) AS routine(id)
"""
# Each count reads one range of an index, and none of the table. The index of statuses leaves
# successes out, so they are what remains of the day's runs.
_OF_DAY = "FROM runs WHERE account_id = %(account_id)s AND id >= first_id AND id < end_id"
_BY_DAY = f"""
    SELECT day, (SELECT count(*) {_OF_DAY}) AS total, ARRAY(
        SELECT (SELECT count(*) {_OF_DAY} AND status = wanted AND status <> 'succeeded')
        FROM unnest(%(statuses)s::text[]) AS wanted
    ) AS counts
    FROM unnest(%(days)s::date[], %(firsts)s::text[], %(ends)s::text[]) AS _(day, first_id, end_id)
"""
_OTHERS = [status for status in get_args(Status) if status != "succeeded"]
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
    ids = [first_id_at("run", start_of(day, zone.key)) for day in edges]
    wanted = {"days": list(days), "firsts": ids[:-1], "ends": ids[1:], "statuses": _OTHERS}
    by_status = {
        day: dict(zip(_OTHERS, counts, strict=True), succeeded=total - sum(counts))
        for day, total, counts in await tx.rows(_BY_DAY, account_id=account_id, **wanted)
    }
    return [
        Series(name, tone, {day: sum(by_status[day][each] for each in group) for day in days})
        for name, tone, group in _GROUPS
    ]
