"""Claiming due routines: each gets its trigger and its next time in one transaction."""

import asyncio
import logging
import time
from collections.abc import Sequence
from datetime import datetime

import psycopg
from prometheus_client import Counter, Histogram

from rota import notices, routines, runs, tables, triggers
from rota.db import Database, Row, Transaction
from rota.routines import states
from rota.schedules import ScheduleError
from rota_scheduler.turns import Turn, loop_turn, offer, schedule_turn

log = logging.getLogger(__name__)

LATENESS = Histogram(
    "rota_schedule_lateness_seconds",
    "From a due time to its trigger.",
    buckets=(0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600),
)
MISSED = Counter("rota_due_times_missed_total", "Due times that got no run of their own.")
SET_ASIDE = Counter("rota_routines_set_aside_total", "Routines paused as broken.")

BATCH = 500
_BATCHES_IN_A_STEP = 10
# Postgres ends a transaction that is silent for 2 s. What is not reached by then stays due.
_THINKING_SECONDS = 0.25
# What is due but locked is in another replica's hands, or is being edited.
_LOCKED_SECONDS = 0.05
# Faults that lie in one routine's rows. Any other is no reason to pause a routine.
_BAD_ROW = (psycopg.DataError, psycopg.IntegrityError)

# Locking the routine too means that an edit is seen whole or not at all.
_CLAIM = """
    SELECT r.id, r.kind, (r.config -> 'start')::text AS start, d.next_due_at, d.fired
    FROM due_times d JOIN routines r ON r.id = d.routine_id
    WHERE d.next_due_at <= %(now)s ORDER BY d.next_due_at LIMIT %(most)s
    FOR NO KEY UPDATE OF r, d SKIP LOCKED
"""
_END = "UPDATE routines SET state = 'ended' WHERE id = ANY(%(ids)s) RETURNING *"
_UNTIL_NEXT = """
    SELECT extract(epoch FROM min(next_due_at) - clock_timestamp())::float8
    FROM due_times WHERE next_due_at IS NOT NULL
"""


async def fire_due_routines(db: Database) -> float | None:
    """Fire what is due, and return the seconds until more is."""
    count, wait = await _fire_batch(db, BATCH)
    if count < BATCH:
        return _LOCKED_SECONDS if wait is not None and wait <= 0 and not count else wait
    # In a burst, one lane works out its next times while Postgres stores the other's.
    lanes = await asyncio.gather(_lane(db), _lane(db), return_exceptions=True)
    for error in filter(None, lanes):
        raise error
    return 0


async def _lane(db: Database) -> None:
    for _ in range(_BATCHES_IN_A_STEP):
        count, _wait = await _fire_batch(db, BATCH)
        if count < BATCH:
            return


async def _fire_batch(db: Database, most: int) -> tuple[int, float | None]:
    claimed: Sequence[Row] = ()
    try:
        async with db.begin(keyed=True) as tx:
            claimed = await claim(tx, tx.now, most)
            await fire(tx, claimed, tx.now)
            wait: float | None = await tx.value(_UNTIL_NEXT)
    except _BAD_ROW as error:
        if not claimed:
            raise
        if len(claimed) == 1:
            async with db.begin() as tx:
                await set_aside(tx, claimed[0], _fault(error))
        else:
            # One by one, to find the routine at fault.
            for _ in claimed:
                await _fire_batch(db, 1)
        wait = 0
    return len(claimed), wait


async def claim(tx: Transaction, now: datetime, most: int = BATCH) -> Sequence[Row]:
    return await tx.rows(_CLAIM, now=now, most=most)


async def fire(tx: Transaction, claimed: Sequence[Row], now: datetime) -> None:
    loops = [due.id for due in claimed if due.kind == "loop"]
    busy = await runs.unfinished(tx, loops) if loops else set()
    turns: list[tuple[Row, Turn]] = []
    broken: list[tuple[Row, str]] = []
    deadline = time.monotonic() + _THINKING_SECONDS
    for due in claimed:
        try:
            is_loop = due.kind == "loop"
            turn = loop_turn(due, now, due.id in busy) if is_loop else schedule_turn(due, now)
            turns.append((due, turn))
        except Exception as error:
            broken.append((due, _fault(error)))
        if time.monotonic() > deadline:
            break
    offers = [each for _, turn in turns for each in turn.offers]
    for due, fault in broken:
        offers.append(offer(due, due.next_due_at))
        offers[-1].objection = triggers.Objection("refused", "broken", fault)
    if offers:
        await triggers.record(tx, offers)
    for due, turn in turns:
        fired = due.fired + len(turn.offers) if due.kind == "loop" else 0
        tx.change(tables.due_times, due.id, next_due_at=turn.next_due_at, fired=fired)
    if ended := [due.id for due, turn in turns if turn.next_due_at is None]:
        for routine in await tx.rows(_END, ids=ended):
            states.changed(tx, routine)
    for due, fault in broken:
        await set_aside(tx, due, fault)
    tx.on_commit.append(lambda: _measure(turns, now))


async def set_aside(tx: Transaction, due: Row, fault: str) -> None:
    routine = await routines.lock(tx, due.id)
    if routine is None or routine.state != "active":
        tx.change(tables.due_times, due.id, next_due_at=None)
        return
    await routines.pause(tx, routine, "broken")
    notices.request(tx, "set_aside", routine.account_id, routine_id=routine.id, message=fault)
    log.error("Set a routine aside. %s", fault, extra={"routine_id": routine.id})
    tx.on_commit.append(SET_ASIDE.inc)


def _fault(error: Exception) -> str:
    # Only a schedule's own message is safe to show: the others quote settings and rows.
    if isinstance(error, ScheduleError):
        return f"Its schedule is no longer valid. {error.message}"
    return f"Its stored start could not be used ({type(error).__name__})."


def _measure(turns: list[tuple[Row, Turn]], now: datetime) -> None:
    for due, turn in turns:
        if turn.offers:
            LATENESS.observe((now - due.next_due_at).total_seconds())
    MISSED.inc(sum(turn.missed for _, turn in turns))
