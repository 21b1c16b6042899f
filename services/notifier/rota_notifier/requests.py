"""Turning notice requests into notices and deliveries. A request goes in the same transaction."""

import logging
from datetime import timedelta

from rota.db import Database, Row, Transaction
from rota_notifier import digests, once, wording
from rota_notifier.notice import Notice
from rota_notifier.queueing import Queueing
from rota_notifier.telling import tell

log = logging.getLogger(__name__)

BATCH = 200
_ONCE_A_DAY = {"lost": "reason", "undelivered": "connection_id"}

_OWED = """
    SELECT (SELECT min(id) FROM notice_requests) IS NOT NULL AS has_requests,
           (SELECT extract(epoch FROM min(due_at) - now())::float8 FROM digests) AS digest_in
"""
# A run keeps the settings that it began with, which its plan names second.
_TAKE = """
    WITH taken AS (
        DELETE FROM notice_requests
        WHERE id = ANY(ARRAY(SELECT id FROM notice_requests ORDER BY id LIMIT %(batch)s))
        RETURNING *
    )
    SELECT q.*, account.name AS account_name,
        routine.name AS routine_name, routine.created_by, routine.deleted_at,
        routine.config->'approvers' AS approvers,
        coalesce(began.config, routine.config)->>'notify' AS notify,
        coalesce(began.config, routine.config)->'deliver_to' AS deliver_to,
        run.kind, run.status, run.reason, run.message, run.member_id, run.hops,
        left(run.result, 1000) AS excerpt,
        approval.status AS approval_status, approval.kind AS approval_kind, approval.effect,
        approval.message AS approval_message,
        connection.name AS connection_name, connection.created_by AS connection_owner,
        CASE WHEN q.cause = 'idle' THEN ARRAY(
            SELECT DISTINCT created_by FROM routines
            WHERE account_id = q.account_id AND paused_reason = 'idle' AND deleted_at IS NULL
        ) END AS idle_creators
    FROM taken q
    JOIN accounts account ON account.id = q.account_id
    LEFT JOIN routines routine ON routine.id = q.routine_id
    LEFT JOIN runs run ON run.id = q.run_id
    LEFT JOIN revisions began ON q.cause = 'result' AND began.id = run.plan[2] COLLATE "C"
    LEFT JOIN approvals approval ON approval.id = (q.detail->>'approval_id') COLLATE "C"
    LEFT JOIN connections connection
        ON connection.id = (q.detail->>'connection_id') COLLATE "C"
        AND connection.deleted_at IS NULL
    ORDER BY q.id
"""
_DESTINATIONS = "SELECT id, account_id, kind, name FROM connections WHERE id = ANY(%(ids)s)"


async def step(db: Database) -> float | None:
    """Nearly every finished run asks for nothing, so the first query is usually the only one."""
    [owed] = await db.rows(_OWED)
    if not owed.has_requests and (owed.digest_in is None or owed.digest_in > 0):
        wanted_in: float | None = owed.digest_in
        return wanted_in
    async with db.begin(keyed=True) as tx:
        await once.take_turn(tx)
        queueing = Queueing(tx)
        requests = [each for each in await tx.rows(_TAKE, batch=BATCH) if _still_matters(each)]
        await _deliver(tx, queueing, [each for each in requests if each.cause == "result"])
        await tell(tx, queueing, await _notices(tx, requests))
        await digests.send_due(tx, queueing)
        await queueing.store()
    return 0


def _still_matters(request: Row) -> bool:
    if request.cause == "result":
        return request.excerpt is not None and request.routine_name is not None
    return not request.routine_id or bool(request.routine_name and not request.deleted_at)


async def _deliver(tx: Transaction, queueing: Queueing, results: list[Row]) -> None:
    if ids := list({each for request in results for each in request.deliver_to}):
        connections = {row.id: row for row in await tx.rows(_DESTINATIONS, ids=ids)}
        for request in results:
            for each in dict.fromkeys(request.deliver_to):
                if each in connections and connections[each].account_id == request.account_id:
                    queueing.post(request, connections[each])


async def _notices(tx: Transaction, requests: list[Row]) -> list[Notice]:
    worded: list[tuple[Notice, once.Report | None]] = []
    for request in requests:
        try:
            notice, report = wording.notice_for(request), None
            if about := _ONCE_A_DAY.get(request.cause):
                cause = f"{request.cause} {request.detail[about]}"
                report = once.Report(request.routine_id, cause, tx.now, timedelta(days=1))
            if notice and request.cause == "sign_in":
                notice.sealed_link = request.detail["sealed_link"]
        except KeyError, TypeError:  # It must not hold up everyone else's.
            log.exception("A notice request cannot be read.", extra={"cause": request.cause})
            continue
        if notice:
            worded.append((notice, report))
    return await once.unreported(tx, worded)
