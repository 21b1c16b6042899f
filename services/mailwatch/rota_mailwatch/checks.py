"""One check of an inbox: read what to do, fetch with no transaction open, commit it all at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from rota.db import Database, Row, Transaction
from rota.inboxes import mail
from rota.inboxes.inbox import Changes, Inbox, InboxError
from rota.limits import Limits
from rota_mailwatch import alerts, backlog, leases, verdicts
from rota_mailwatch.backlog import Unread
from rota_mailwatch.leases import Lease, LeaseLost

BATCH = 20
# A batch ends early once it holds this much.
BATCH_BYTES = 32 * 2**20
# Catching up by date starts this much earlier, for clocks that differ and mail that shows late.
OVERLAP = timedelta(hours=1)

_STATE = """
    SELECT c.id, c.config, c.version, c.version + a.version AS stamp, a.limits, w.since,
           w.read_until, w.cursor_version,
           CASE WHEN w.cursor_version = c.version THEN w.cursor END AS cursor,
           EXISTS (SELECT FROM unread WHERE connection_id = w.connection_id) AS has_backlog,
           EXISTS (SELECT FROM unread WHERE connection_id = w.connection_id AND routine_id IS NULL)
               AS has_listed
    FROM watches w
    JOIN connections c ON c.id = w.connection_id AND c.deleted_at IS NULL
    JOIN accounts a ON a.id = c.account_id
    WHERE w.connection_id = %(connection_id)s AND w.attempt = %(attempt)s
"""

Left = Literal["more", "waiting", "nothing"]


@dataclass(frozen=True)
class Plan:
    lease: Lease
    now: datetime
    state: Row
    limits: Limits
    held: Sequence[Unread]
    """Mail that waited for a queue that now has room."""
    listed: Sequence[Unread]
    """Mail left over from an earlier listing. The inbox is listed again once there is none."""


@dataclass
class Batch:
    taken: list[tuple[Unread, mail.Mail | None]] = field(default_factory=list)
    failed: tuple[Unread, InboxError] | None = None


async def plan(tx: Transaction, lease: Lease) -> Plan:
    state = await tx.row(_STATE, **lease._asdict())
    if state is None:
        raise LeaseLost
    limits = tx.limits.of(state.limits)
    if not state.has_backlog:
        return Plan(lease, tx.now, state, limits, (), ())
    held = await backlog.with_room(tx, state.id, limits.waiting_triggers, BATCH)
    return Plan(lease, tx.now, state, limits, held, await backlog.listed(tx, state.id, BATCH))


async def carry_out(db: Database, inbox: Inbox, plan: Plan) -> Left:
    state, changes, new = plan.state, None, []
    if not plan.listed:
        since = max(state.since, (state.read_until or state.since) - OVERLAP)
        changes = await inbox.changes(state.cursor, since)
        looks_again = changes.by_date and state.cursor_version is not None
        new = [Unread(ref, looks_again) for ref in changes.refs]
    batch = await _fetch(inbox, plan, [*(plan.listed or new)[:BATCH], *plan.held])
    rest = new[min(len(batch.taken), BATCH) :]  # Past BATCH, what was taken is held mail.

    async with db.begin(keyed=True) as tx:
        progress = _progress(plan, changes, batch, has_rest=bool(rest))
        await leases.write(tx, plan.lease, attempt=plan.lease.attempt, **progress)
        has_held = await verdicts.record(tx, state.id, batch.taken)
        await backlog.add(tx, state.id, rest)
        await backlog.remove(tx, [each for each, _ in batch.taken])
        if batch.failed:
            await backlog.put_off(tx, *batch.failed)
    if batch.failed:
        raise batch.failed[1]
    if plan.listed or plan.held or rest or _any_gone(batch):
        return "more"
    return "waiting" if has_held or state.has_backlog else "nothing"


async def _fetch(inbox: Inbox, plan: Plan, wanted: list[Unread]) -> Batch:
    batch, size, limit = Batch(), 0, plan.limits.mail_bytes
    for unread in wanted:
        try:
            found = await mail.find(inbox, unread.origin(plan.state.id), limit)
        except InboxError as error:
            batch.failed = unread, error
            break
        batch.taken.append((unread, found))
        if (size := size + (len(found.fetched.raw) if found else 0)) > BATCH_BYTES:
            break
    return batch


def _progress(
    plan: Plan, changes: Changes | None, batch: Batch, has_rest: bool
) -> dict[str, object]:
    columns: dict[str, object] = {} if batch.failed else {"checked_at": plan.now, **alerts.HEALTHY}
    if changes:
        columns |= {"cursor": changes.cursor, "cursor_version": plan.state.version}
        # Listed mail that is not yet in hand can be renumbered. Only its date then finds it.
        if not (has_rest or _any_gone(batch) or plan.state.has_listed):
            columns["read_until"] = plan.now
    return columns


def _any_gone(batch: Batch) -> bool:
    return any(found is None for _, found in batch.taken)
