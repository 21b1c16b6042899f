"""One admission pass. It serves events, local finishes, timers and the sweep alike."""

from collections.abc import Sequence
from typing import NamedTuple

from rota import queues, runs
from rota.db import Row, Transaction
from rota.db.database import PASSING
from rota_runner.admission.choosing import choose, lock_accounts
from rota_runner.admission.deciding import decide
from rota_runner.admission.recording import Recorder
from rota_runner.admission.surveying import survey
from rota_runner.work import Claim, Trigger

# Bounds how long a pass keeps its accounts locked.
_MOST_QUEUES = 600

_EARLIEST = "SELECT extract(epoch FROM min(ready_at) - clock_timestamp())::float8 FROM ready"
_TRIGGERS = """
    SELECT t.id, t.kind, t.key, t.occurred_at, t.due_at, t.original_id, b.input
    FROM triggers t LEFT JOIN bodies b ON b.trigger_id = ANY(ARRAY[t.id])
    WHERE t.id = ANY(%(ids)s)
"""


class Admitted(NamedTuple):
    claims: list[Claim]
    looked_at: int  # Queues.
    next_in: float | None  # Seconds until some queue is ready.


class AccountAtFault(Exception):
    """A pass failed on something in one of these accounts."""

    def __init__(self, account_ids: list[str]) -> None:
        super().__init__()
        self.account_ids = account_ids


async def admit(tx: Transaction, room: int, only: str | None = None) -> Admitted:
    """Start at most `room` runs. They are the caller's to perform once it has committed."""
    locked = await lock_accounts(tx, min(room, _MOST_QUEUES), only)
    if not locked:
        return Admitted([], 0, await tx.value(_EARLIEST))
    try:
        admitted = await _serve(tx, locked, room)
        await tx.flush()
    except PASSING:
        raise
    except Exception as error:
        raise AccountAtFault([row.id for row in locked]) from error
    return admitted


async def _serve(tx: Transaction, locked: Sequence[Row], room: int) -> Admitted:
    accounts, chosen, now = await choose(tx, locked, min(room, _MOST_QUEUES))
    next_ready_at = await survey(tx, accounts, chosen, now)
    recorder = Recorder(tx, now)
    for queue in chosen:
        room -= decide(queue, now, has_room=room > 0)
    starting = [i for q in chosen for c in q.candidates if c.starts for i in c.trigger_ids]
    rows = await tx.rows(_TRIGGERS, ids=starting) if starting else ()
    triggers = {row.id: Trigger(*row) for row in rows}
    for queue in chosen:
        recorder.record(queue)
    for account in accounts:
        if account.needs_another_look:
            queues.mark_ready(tx, account.id, account.id)
    if recorder.finishes:
        await runs.finish(tx, recorder.finishes)
    for claim, trigger_ids in recorder.claims:
        claim.triggers = [triggers[each] for each in trigger_ids if each in triggers]
    times = [each for each in (next_ready_at, *(queue.ready_at for queue in chosen)) if each]
    if recorder.finishes or any(account.needs_another_look for account in accounts):
        times.append(now)
    next_in = (min(times) - now).total_seconds() if times else None
    return Admitted([claim for claim, _ in recorder.claims], len(chosen), next_in)
