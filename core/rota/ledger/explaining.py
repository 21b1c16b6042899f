"""Why a routine did or did not run at some moment."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import select

from rota import schedules, tables
from rota.db import Row, Transaction
from rota.ids import first_id_at
from rota.ledger import wording
from rota.ledger.outages import outages
from rota.ledger.standing import change_at, standing
from rota.ledger.wording import Clock
from rota.tables.notifier import deliveries

RECENT_TRIGGERS = 5
# Whoever asks about 08:00 means the trigger of 08:00:00.02 too.
_SLACK = timedelta(minutes=1)
_HOUR = timedelta(hours=1)

_triggers, _runs = tables.triggers, tables.runs


async def why(tx: Transaction, routine: Row, at: datetime | None, private: bool) -> list[str]:
    """Without `private`, nothing that came from an input or a run's work is quoted."""
    moment = min(at or tx.now, tx.now)
    change = await change_at(tx, routine.id, moment)
    schedule = (change or routine).config["start"].get("schedule") or {}
    account = select(tables.accounts.c.timezone).filter_by(id=routine.account_id)
    zone = schedules.zone_named(schedule.get("timezone") or await tx.value(account))
    clock = Clock(zone, moment)
    if moment < routine.created_at:
        return [f"The routine was not made until {clock.in_full(routine.created_at)} ({zone})."]

    sentences = await standing(tx, routine, change, clock, private)
    if at and at > tx.now + _SLACK:
        sentences.insert(0, "That time is still to come, so this is how things stand now.")
    found = await _triggers_around(tx, routine.id, moment)
    told: set[str] = set()
    for trigger in found:
        sentences.append(wording.trigger_sentence(trigger, clock, private))
        if trigger.run_id in told:
            sentences.append(f"It shared the run {trigger.run_id}.")
        elif trigger.verdict == "accepted":
            told.add(trigger.run_id or "")
            sentences += await _what_followed(tx, trigger, clock, private)
    if not found:
        sentences.append("No trigger from before then is on record.")
    last = found[0] if found else None
    since = min(moment, last.due_at or last.occurred_at) if last else routine.created_at
    return sentences + await outages(tx, routine.kind, since, moment + _SLACK, clock)


async def _triggers_around(tx: Transaction, routine_id: str, moment: datetime) -> Sequence[Row]:
    """Newest first."""
    own, end = select(_triggers).filter_by(routine_id=routine_id), moment + _SLACK
    bound, newest = first_id_at("trg", moment), _triggers.c.id.desc()
    before = own.where(_triggers.c.id < bound).order_by(newest)
    found = [*await tx.rows(before.limit(RECENT_TRIGGERS))]
    # A due time that was recorded late belongs to when it was due.
    after = await tx.rows(own.where(_triggers.c.id >= bound).order_by(_triggers.c.id).limit(2))
    found += [each for each in after if (each.due_at or each.occurred_at) < end]
    # Refusals share a row for an hour, so theirs can lie behind many accepted calls.
    counted = before.where(
        _triggers.c.id >= first_id_at("trg", moment - _HOUR),
        _triggers.c.tally.is_not(None),
        _triggers.c.verdict != "duplicate",
    )
    found += await tx.rows(counted.limit(RECENT_TRIGGERS))
    return sorted({each.id: each for each in found}.values(), key=lambda t: t.id, reverse=True)


async def _what_followed(tx: Transaction, trigger: Row, clock: Clock, private: bool) -> list[str]:
    if trigger.run_id is None:
        queue = select(tables.queues.c.taken).filter_by(routine_id=trigger.routine_id)
        ahead = trigger.position - 1 - await tx.value(queue)
        queued = select(_runs).filter_by(queue_id=trigger.routine_id, status="queued").limit(1)
        return [wording.waiting_sentence(ahead, await tx.row(queued), private)]
    run = await tx.row(select(_runs).filter_by(id=trigger.run_id))
    if run is None:
        return ["Its run is no longer in the history."]
    sent = await tx.rows(select(deliveries).filter_by(run_id=run.id).order_by(deliveries.c.id))
    told = [wording.delivery_sentence(delivery, clock, private) for delivery in sent]
    return [wording.run_sentence(run, clock, private), *told]
