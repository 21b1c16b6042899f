"""Deadlines and silences. They read only what is stored, so they need no other service.

Each routine that expects something has a time at which it could next be in the wrong, and is
looked at only then. Other routines cost nothing.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from rota.db import Database, Row, Transaction
from rota.tables.notifier import expectation_checks
from rota_notifier import once
from rota_notifier.notice import Notice, local, spoken
from rota_notifier.queueing import Queueing
from rota_notifier.telling import tell
from rota_notifier.wording import about_routine

BATCH = 200
# A backlog is late all through, and that is one piece of news.
LATE_GAP = timedelta(hours=1)

ROUTINE_COLUMNS = """
    r.id AS routine_id, r.name AS routine_name, r.account_id, r.created_by,
    r.config->>'notify' AS notify,
    coalesce(r.config->'start'->'schedule'->>'timezone', a.timezone) AS timezone
"""
_NEXT = (
    "SELECT extract(epoch FROM min(check_at) - now())::float8 AS seconds FROM expectation_checks"
)
_TAKE = """
    DELETE FROM expectation_checks WHERE routine_id = ANY(ARRAY(
        SELECT routine_id FROM expectation_checks WHERE check_at <= now()
        ORDER BY check_at LIMIT %(batch)s
    ))
    RETURNING routine_id
"""
_FACTS = f"""
    SELECT {ROUTINE_COLUMNS}, r.kind, r.state, e.within, e.every, d.next_due_at,
        greatest(i.last_accepted_at, (
            SELECT min(changed_at) FROM routine_changes WHERE routine_id = r.id AND changed_at >= (
                SELECT coalesce(max(changed_at), '-infinity') FROM routine_changes
                WHERE routine_id = r.id AND state <> 'active'
            ) AND state = 'active'
        )) AS quiet_since,
        (SELECT coalesce(due_at, occurred_at) FROM triggers
         WHERE routine_id = r.id AND position = q.taken + 1) AS waiting_since,
        (SELECT min(planned_at) FROM runs
         WHERE account_id = r.account_id AND status IN ('queued', 'running', 'waiting')
           AND routine_id = r.id AND kind = r.kind) AS unfinished_since,
        (SELECT max(planned_at) FROM (
            SELECT * FROM runs WHERE routine_id = r.id ORDER BY id DESC LIMIT 10
         ) latest WHERE kind = r.kind AND status = 'succeeded' AND finished_at > r.updated_at
           AND finished_at > planned_at + e.within) AS finished_late
    FROM routines r
    JOIN accounts a ON a.id = r.account_id
    JOIN intakes i ON i.routine_id = r.id JOIN queues q ON q.routine_id = r.id
    LEFT JOIN due_times d ON d.routine_id = r.id,
    LATERAL (SELECT
        make_interval(secs => (r.config->'expect'->>'finish_within_seconds')::int) AS within,
        make_interval(secs => (r.config->'expect'->>'trigger_every_seconds')::int) AS every
    ) e
    WHERE r.id = ANY(%(ids)s) AND r.deleted_at IS NULL AND r.state IN ('active', 'ended')
"""


async def step(db: Database) -> float | None:
    [check] = await db.rows(_NEXT)
    wanted_in: float | None = check.seconds
    if wanted_in is None or wanted_in > 0:
        return wanted_in
    async with db.begin(keyed=True) as tx:
        await once.take_turn(tx)
        ids = list({row.routine_id for row in await tx.rows(_TAKE, batch=BATCH)})
        found: list[tuple[Notice, once.Report]] = []
        for routine in await tx.rows(_FACTS, ids=ids):
            found += filter(None, [_lateness(routine, tx.now), _silence(routine, tx.now)])
            if check_at := min(_next_checks(routine, tx.now), default=None):
                tx.add(expectation_checks, routine_id=routine.routine_id, check_at=check_at)
        await alert(tx, await once.unreported(tx, found))
    return 0


async def alert(tx: Transaction, notices: list[Notice]) -> None:
    queueing = Queueing(tx)
    await tell(tx, queueing, notices)
    await queueing.store()


def _owed(routine: Row) -> dict[datetime, str]:
    """The due times whose work is not done, and where each has got to."""
    owed = {
        routine.next_due_at: "has not been triggered. Check that the scheduler is up",
        routine.waiting_since: "has not started. Check that a runner is up, and the account's caps",
        routine.unfinished_since: "has not finished: it is queued, running or waiting for a person",
    }
    return {due: where for due, where in owed.items() if due}


def _lateness(routine: Row, now: datetime) -> tuple[Notice, once.Report] | None:
    if not routine.within:
        return None
    late = {due: where for due, where in _owed(routine).items() if due + routine.within <= now}
    if not (due := min(late, default=routine.finished_late)):
        return None
    text = (
        f"It should finish within {spoken(routine.within)} of its time. "
        f"The run due {local(due, routine.timezone)} {late.get(due, 'finished after that')}."
    )
    report = once.Report(routine.routine_id, "late", due, LATE_GAP)
    return about_routine(routine, "late", "is late", text), report


def _silence(routine: Row, now: datetime) -> tuple[Notice, once.Report] | None:
    if not routine.every or routine.state != "active" or now < routine.quiet_since + routine.every:
        return None
    text = (
        f"It expects a trigger at least every {spoken(routine.every)}, and has accepted none "
        f"since {local(routine.quiet_since, routine.timezone)}. Check what should start it."
    )
    report = once.Report(routine.routine_id, "silent", routine.quiet_since)
    return about_routine(routine, "silent", "has gone quiet", text), report


def _next_checks(routine: Row, now: datetime) -> Iterator[datetime]:
    """Whatever has yet to happen cannot be in the wrong sooner than a whole span from now."""
    is_active = routine.state == "active"
    if routine.within:
        deadlines = [due + routine.within for due in _owed(routine)]
        yield from (each if each > now else now + routine.within for each in deadlines)
        if is_active and not routine.next_due_at:
            yield now + routine.within
    if routine.every and is_active:
        deadline = routine.quiet_since + routine.every
        yield deadline if deadline > now else now + routine.every
