"""The one way in: every due time, call and email gets its stored verdict here."""

from collections.abc import Sequence
from typing import Any

from prometheus_client import Counter

from rota import queues, runs, tracing
from rota.db import Transaction, as_json
from rota.ids import new_id
from rota.runs.statuses import pool_of
from rota.tables import bodies, triggers
from rota.triggers.intake import Intake, lock_intakes
from rota.triggers.offers import Offer, Outcome, stored_key
from rota.triggers.tallies import Tallies
from rota_contracts import TriggerAccepted, TriggerData

VERDICTS = Counter("rota_triggers_total", "Triggers by verdict.", ["kind", "verdict", "reason"])

# A statement of its own, after the lock, so that it sees what the last holder committed.
_SEEN = """
    SELECT o.key, o.routine_id, o.fingerprint, t.id
    FROM json_to_recordset(%(identities)s) AS o(key text, routine_id text, fingerprint text),
    LATERAL (
        SELECT id FROM triggers
        WHERE key = o.key AND routine_id = o.routine_id AND fingerprint = o.fingerprint
        ORDER BY key, routine_id, fingerprint LIMIT 1
    ) t
"""
_STALE = Outcome("stale")
_DUPLICATE = "The same delivery was recorded before."


async def record(tx: Transaction, offers: Sequence[Offer]) -> list[Outcome]:
    """Judge and store the offers, in order. Call it once in a transaction, which locks intakes."""
    identities = [offer.identity() for offer in offers]
    locked = lock_intakes(tx, {offer.routine_id for offer in offers})
    seen = await _seen(tx, identities)
    intakes = {row.routine_id: Intake(tx, row) for row in locked.rows}
    tallies, skips = Tallies(tx), list[runs.Finish]()
    outcomes: list[Outcome] = []
    for offer, identity in zip(offers, identities, strict=True):
        intake = intakes.get(offer.routine_id)
        if intake is None or offer.stamp not in (None, intake.routine.stamp):
            outcomes.append(_STALE)
            continue
        outcome = _judge(offer, intake, seen.get(identity))
        if outcome is None:
            outcome = Outcome("accepted", _accept(tx, offer, intake, skips))
        elif outcome.verdict == "held":
            pass
        elif _gets_own_row(offer, intake, outcome):
            outcome = outcome._replace(trigger_id=new_id("trg"))
            _store(tx, offer, intake, outcome)
        # Other mail, and due times, come twice only because Rota looked twice.
        elif offer.kind == "webhook" or offer.counted:
            tallies.count(len(outcomes), offer, intake.routine.account_id, outcome)
        if identity and outcome.trigger_id:
            seen[identity] = outcome.trigger_id
        outcomes.append(outcome)
    for routine_id, intake in intakes.items():
        intake.save(tx)
        if intake.has_accepted:
            routine = intake.routine
            queues.mark_arrival(tx, routine.account_id, routine_id, pool_of(routine.kind))
    await tallies.store(outcomes)
    if skips:
        await runs.finish(tx, skips)
    tx.on_commit.append(lambda: _count(offers, outcomes))
    return outcomes


async def _seen(tx: Transaction, identities: list[tuple[str, str, str] | None]) -> dict[Any, str]:
    asked = [
        {"key": each[0], "routine_id": each[1], "fingerprint": each[2]}
        for each in identities
        if each
    ]
    return {row[:3]: row.id for row in await tx.rows(_SEEN, identities=as_json(asked))}


def _judge(offer: Offer, intake: Intake, first_id: str | None) -> Outcome | None:
    objection = offer.objection
    if objection and objection.verdict == "refused" and offer.kind == "webhook":
        return Outcome("refused", None, objection.reason, objection.message)
    if first_id:
        return Outcome("duplicate", first_id, None, _DUPLICATE)
    return intake.judge(offer)


def _gets_own_row(offer: Offer, intake: Intake, outcome: Outcome) -> bool:
    if outcome.verdict == "duplicate":
        return False
    if offer.kind != "webhook":
        return True
    return outcome.verdict == "filtered" and intake.keeps_filtered()


def _accept(tx: Transaction, offer: Offer, intake: Intake, skips: list[runs.Finish]) -> str:
    outcome, routine = Outcome("accepted", new_id("trg")), intake.routine
    assert outcome.trigger_id
    if offer.skipped:
        run_id = new_id("run")
        traceparent = _store(tx, offer, intake, outcome, run_id=run_id)
        runs.add(
            tx,
            run_id,
            offer.kind,
            [outcome.trigger_id],
            offer.due_at or tx.now,
            account_id=routine.account_id,
            routine_id=offer.routine_id,
            queue_id=offer.routine_id,
            agent_id=routine.agent_id,
            member_id=routine.created_by,
            traceparent=traceparent,
        )
        skips.append(runs.Finish(run_id, offer.skipped))
    else:
        traceparent = _store(tx, offer, intake, outcome, position=intake.accept(offer))
    announce(tx, routine.account_id, offer.routine_id, outcome.trigger_id, offer.kind, traceparent)
    return outcome.trigger_id


def _store(
    tx: Transaction,
    offer: Offer,
    intake: Intake,
    outcome: Outcome,
    position: int | None = None,
    run_id: str | None = None,
) -> str | None:
    """Returns the trigger's traceparent."""
    trigger_id, key = outcome.trigger_id, stored_key(offer.key)
    traceparent = tracing.mark(
        f"trigger {offer.kind}", offer.traceparent, trigger_id=trigger_id, verdict=outcome.verdict
    )
    fingerprint = trigger_id if offer.replays else offer.fingerprint
    tx.add(
        triggers,
        id=trigger_id,
        account_id=intake.routine.account_id,
        routine_id=offer.routine_id,
        kind=offer.kind,
        verdict=outcome.verdict,
        reason=outcome.reason,
        message=outcome.message,
        key=key,
        fingerprint="" if key and fingerprint is None else fingerprint,
        position=position,
        occurred_at=tx.now,
        due_at=offer.due_at,
        in_turn=offer.in_turn,
        original_id=offer.replays,
        run_id=run_id,
        hops=offer.hops,
        traceparent=traceparent,
    )
    if offer.input is not None:
        tx.add(bodies, trigger_id=trigger_id, input=offer.input, origin=offer.origin)
    return traceparent


def announce(
    tx: Transaction,
    account_id: str,
    routine_id: str | None,
    trigger_id: str,
    kind: str,
    traceparent: str | None,
) -> None:
    data = TriggerData(
        account_id=account_id, routine_id=routine_id, trigger_id=trigger_id, kind=kind
    )
    tx.announce(TriggerAccepted, data, traceparent)


def _count(offers: Sequence[Offer], outcomes: Sequence[Outcome]) -> None:
    labels = [(a.kind, b.verdict, b.reason or "") for a, b in zip(offers, outcomes, strict=True)]
    for each in set(labels):
        if each[1] not in ("stale", "held"):
            VERDICTS.labels(*each).inc(labels.count(each))
