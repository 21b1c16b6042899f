"""Approval mail. The first goes at once; while more keep coming, they share ever fewer mails."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta

from rota.db import Row, Transaction, as_json
from rota.tables.notifier import digests
from rota_notifier.notice import Notice, counted, local, shortened
from rota_notifier.queueing import Queueing
from rota_notifier.wording import approval_title

FIRST_GAP_SECONDS = 5
# Well inside the hour that a run waits for a decision by default.
LAST_GAP_SECONDS = 300
_MOST_LISTED = 50
_BATCH = 20

_ADD = """
    INSERT INTO digests AS d (member_id, approval_ids, due_at)
    SELECT member_id, approval_ids, now()
    FROM json_to_recordset(%(rows)s) AS r(member_id text, approval_ids text[])
    ON CONFLICT (member_id) DO UPDATE SET
        approval_ids = d.approval_ids || excluded.approval_ids,
        due_at = coalesce(
            d.due_at, greatest(now(), d.sent_at + make_interval(secs => d.gap_seconds))
        )
"""
_DUE = """
    SELECT d.*, m.id, m.account_id, m.email, coalesce(m.timezone, a.timezone) AS timezone
    FROM digests d JOIN members m ON m.id = d.member_id JOIN accounts a ON a.id = m.account_id
    WHERE d.due_at <= now() ORDER BY d.due_at LIMIT %(batch)s
"""
_PENDING = """
    SELECT a.id, a.account_id, a.routine_id, a.kind, a.effect, a.message, a.arguments, a.flags,
           a.expires_at, routine.name AS routine_name, run.traceparent,
           count(*) OVER () AS total, max(run.hops) OVER () AS hops
    FROM approvals a
    LEFT JOIN routines routine ON routine.id = a.routine_id LEFT JOIN runs run ON run.id = a.run_id
    WHERE a.id = ANY(%(ids)s) AND a.status = 'pending' ORDER BY a.id LIMIT %(most)s
"""


async def add(tx: Transaction, approval_ids_by_member: Mapping[str, list[str]]) -> None:
    if rows := [{"member_id": k, "approval_ids": v} for k, v in approval_ids_by_member.items()]:
        await tx.execute(_ADD, rows=as_json(rows))


async def send_due(tx: Transaction, queueing: Queueing) -> None:
    for due in await tx.rows(_DUE, batch=_BATCH):
        tx.change(digests, due.member_id, approval_ids=[], due_at=None)
        if pending := await tx.rows(_PENDING, ids=due.approval_ids, most=_MOST_LISTED):
            queueing.mail(_digest(pending, due.timezone), due)
            lull = timedelta(seconds=2 * due.gap_seconds + 60)
            gap = 2 * due.gap_seconds if due.sent_at and tx.now < due.sent_at + lull else 0
            gap = min(max(gap, FIRST_GAP_SECONDS), LAST_GAP_SECONDS)
            tx.change(digests, due.member_id, sent_at=tx.now, gap_seconds=gap)


def _digest(pending: Sequence[Row], zone: str) -> Notice:
    first, cards = pending[0], [_card(approval, zone) for approval in pending]
    notice = cards[0]
    if first.total > 1:
        title = f"{counted(first.total, 'approval')} wait for a decision"
        text = f"The oldest {len(cards)} are below." if first.total > len(cards) else ""
        notice = Notice("approval", first.account_id, title, text, "/approvals", "Review them")
        notice.items = cards
    notice.hops, notice.traceparent = first.hops or 0, first.traceparent
    return notice


def _card(approval: Row, zone: str) -> Notice:
    lines = [shortened(approval.message, 1000)]
    for name, value in list(approval.arguments.items())[:10]:
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines.append(shortened(f"{name}: {shown}", 600))
    if approval.flags:
        flags = shortened(", ".join(approval.flags), 300)
        lines.append(f"Check these, which appear only in outside input: {flags}")
    expires = f"It expires on {local(approval.expires_at, zone)}."
    lines.append(
        f"It spends money, so an admin decides. {expires}"
        if approval.effect == "spend"
        else expires
    )
    return Notice(
        "approval",
        approval.account_id,
        approval_title(approval.routine_name, approval.kind),
        "\n\n".join(lines),
        f"/approvals/{approval.id}",
        "Review it",
        routine_id=approval.routine_id,
    )
