"""One admission pass. It serves events, local finishes, timers and the sweep alike."""

from collections.abc import Sequence
from typing import NamedTuple

from rota import runs
from rota.db import Row, Transaction, is_passing
from rota.runs import journal
from rota_runner.admission.choosing import choose
from rota_runner.admission.deciding import decide
from rota_runner.admission.locking import lock_accounts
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
    has_looked: bool  # At any queue.
    next_in: float | None  # Seconds until some queue is ready.


class AccountAtFault(Exception):
    """A pass failed on something in one of these accounts."""

    def __init__(self, account_ids: list[str]) -> None:
        super().__init__()
        self.account_ids = account_ids


async def admit(tx: Transaction, room: int, only: str | None = None) -> Admitted:
    """Start at most `room` runs, and commit. They are then the caller's to perform."""
    locked = await lock_accounts(tx, min(room, _MOST_QUEUES), only)
    try:
        return await _serve(tx, locked, room)
    except Exception as error:
        if is_passing(error) or not locked:
            raise
        raise AccountAtFault([row.id for row in locked]) from error


async def _serve(tx: Transaction, locked: Sequence[Row], room: int) -> Admitted:
    choice = await choose(tx, locked, min(room, _MOST_QUEUES))
    await survey(tx, choice)
    recorder = Recorder(tx, choice.now)
    for queue in choice.queues:
        room -= decide(queue, choice.now, has_room=room > 0)
        for each in queue.candidates:
            if each.ending and each.stored and each.has_started:
                message = await journal.with_warning(tx, each.stored.id, each.ending.message)
                each.ending = each.ending._replace(message=message)
        recorder.record(queue)
    recorder.look_again_at(choice.accounts)
    if recorder.finishes:
        await runs.finish(tx, recorder.finishes)
    starting = [each for _, trigger_ids in recorder.claims for each in trigger_ids]
    inputs = tx.ask(_TRIGGERS, ids=starting) if starting else None
    earliest = tx.ask(_EARLIEST)
    await tx.commit()
    triggers = {row.id: Trigger(*row) for row in inputs.rows} if inputs else {}
    for claim, trigger_ids in recorder.claims:
        claim.triggers = [triggers[each] for each in trigger_ids if each in triggers]
    claims = [claim for claim, _ in recorder.claims]
    return Admitted(claims, bool(choice.accounts), earliest.rows[0][0])
