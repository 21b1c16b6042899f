"""Saying a thing once, however many replicas there are."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from rota.db import Transaction, as_json
from rota_notifier.notice import Notice

_LAST = "SELECT subject_id, cause, moment FROM reported WHERE subject_id = ANY(%(ids)s)"
_KEEP = """
    INSERT INTO reported (subject_id, cause, moment)
    SELECT * FROM json_to_recordset(%(rows)s) AS r(subject_id text, cause text, moment timestamptz)
    ON CONFLICT (subject_id, cause) DO UPDATE SET moment = excluded.moment
"""


class Report(NamedTuple):
    """It is news if its moment is more than `gap` after that of the last one for the same cause."""

    subject_id: str
    cause: str
    moment: datetime
    gap: timedelta = timedelta(0)


async def take_turn(tx: Transaction) -> None:
    """One replica words notices at a time, so "works again" never overtakes "failed"."""
    await tx.execute("SELECT pg_advisory_xact_lock(hashtext('rota.notices'))")


async def unreported(
    tx: Transaction, notices: Sequence[tuple[Notice, Report | None]]
) -> list[Notice]:
    """Those that are news, which are then remembered. The caller has its turn."""
    ids = list({report.subject_id for _, report in notices if report})
    last = {row[:2]: row.moment for row in await tx.rows(_LAST, ids=ids)} if ids else {}
    news, kept = [], {}
    for notice, report in notices:
        if report:
            if report[:2] in last and report.moment <= last[report[:2]] + report.gap:
                continue
            last[report[:2]], kept[report[:2]] = report.moment, report._asdict()
        news.append(notice)
    if kept:
        await tx.execute(_KEEP, rows=as_json(list(kept.values())))
    return news
