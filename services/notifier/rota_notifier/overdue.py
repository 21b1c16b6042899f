"""Due times that are long past with no trigger, which means that no scheduler is working."""

from datetime import UTC, datetime, timedelta

from rota.db import Database
from rota_notifier import once
from rota_notifier.expectations import ROUTINE_COLUMNS, alert
from rota_notifier.notice import local, spoken
from rota_notifier.wording import about_routine

GRACE = timedelta(minutes=15)
BATCH = 200

_ANY = "SELECT min(next_due_at) <= now() - %(grace)s AS is_there FROM due_times"
# A due time is only ever set to now or later, so none can appear behind the last one reported.
_LAST = "SELECT moment, last_id FROM reported WHERE subject_id = '' AND cause = 'overdue'"
_OVERDUE = f"""
    SELECT {ROUTINE_COLUMNS}, d.next_due_at,
           r.config->'expect'->>'finish_within_seconds' IS NOT NULL AS has_deadline
    FROM (
        SELECT routine_id, next_due_at FROM due_times
        WHERE next_due_at <= now() - %(grace)s AND (next_due_at, routine_id) > (%(at)s, %(id)s)
        ORDER BY next_due_at, routine_id LIMIT %(batch)s
    ) d JOIN routines r ON r.id = d.routine_id JOIN accounts a ON a.id = r.account_id
    ORDER BY d.next_due_at, d.routine_id
"""
_KEEP = """
    INSERT INTO reported (subject_id, cause, moment, last_id) VALUES ('', 'overdue', %(at)s, %(id)s)
    ON CONFLICT (subject_id, cause)
    DO UPDATE SET moment = excluded.moment, last_id = excluded.last_id
"""


async def step(db: Database) -> float | None:
    async with db.begin(keyed=True) as tx:
        if not await tx.value(_ANY, grace=GRACE):
            return None
        await once.take_turn(tx)
        at, last_id = await tx.row(_LAST) or (datetime.fromtimestamp(0, UTC), "")
        routines = await tx.rows(_OVERDUE, grace=GRACE, at=at, id=last_id, batch=BATCH)
        if not routines:
            return None
        await tx.execute(_KEEP, at=routines[-1].next_due_at, id=routines[-1].routine_id)
        notices = []
        for routine in routines:
            text = (
                f"It was due {local(routine.next_due_at, routine.timezone)}, and {spoken(GRACE)} "
                "later had no trigger. Ask whoever runs Rota to check the scheduler."
            )
            if not routine.has_deadline:
                notices.append(about_routine(routine, "overdue", "has not started", text))
        await alert(tx, notices)
    return 0
