"""Writing down what a pass has decided."""

from datetime import datetime, timedelta
from typing import Any

from rota import queues, runs, tables
from rota.db import Transaction
from rota.ids import new_id
from rota.runs import Finish, Usage
from rota.runs.journal import NO_USAGE
from rota_contracts import RunData, RunStarted
from rota_runner.admission.picture import BRIEF, Account, Candidate, Queue
from rota_runner.admission.surveying import hourly_counts
from rota_runner.work import Claim

_WAITS = {
    "routine_busy": "It waits for the run before it to finish.",
    "account_busy": "It waits for a free slot: the account is running all that it may at once.",
    "agent_busy": "It waits for its agent, which is running all that it may at once.",
    "hourly_limit": "It waits because the routine has had all the runs that it may in an hour.",
    "debounce": "It waits for the calls to go quiet.",
    "paused": "It waits for the routine to be resumed.",
    None: "It waits for a runner with room.",
}


class Recorder:
    def __init__(self, tx: Transaction, now: datetime) -> None:
        self._tx, self._now = tx, now
        self._lease_until = now + timedelta(seconds=tx.settings.lease_seconds)
        self.claims: list[tuple[Claim, list[str]]] = []  # With the IDs of their triggers.
        self.finishes: list[Finish] = []

    def record(self, queue: Queue) -> None:
        held, starts_event_run = 0, False
        for candidate in queue.candidates:
            if candidate.starts:
                starts_event_run = candidate.takes_triggers
                self._start(candidate, queue)
            elif candidate.ending:
                self.finishes.append(Finish(self._store(candidate, queue, {}), candidate.ending))
            elif self._waits_briefly(candidate, queue):
                queue.took -= len(candidate.trigger_ids)
            else:
                held += len(candidate.trigger_ids) if candidate.takes_triggers else 0
                self._keep_waiting(candidate, queue)
            self._mind_freed_slot(candidate, queue)
        if queue.routine:
            self._advance(queue, held, starts_event_run)
        if queue.ready_at:
            queues.mark_ready(self._tx, queue.account.id, queue.id, queue.ready_at)

    def look_again_at(self, accounts: list[Account]) -> None:
        for account in accounts:
            if account.needs_another_look:
                queues.mark_ready(self._tx, account.id, account.id)

    def _waits_briefly(self, candidate: Candidate, queue: Queue) -> bool:
        is_new = candidate.takes_triggers and not candidate.stored
        since = queue.found.running_since if is_new and candidate.reason == "routine_busy" else None
        return since is not None and since + BRIEF > self._now

    def _keep_waiting(self, candidate: Candidate, queue: Queue) -> None:
        stored, message = candidate.stored, _WAITS[candidate.reason]
        if not stored or stored.message != message:
            self._store(candidate, queue, {"reason": candidate.reason, "message": message})

    def _mind_freed_slot(self, candidate: Candidate, queue: Queue) -> None:
        """A pass reads only the first few blocked runs. If one steps aside, the next is due."""
        was = candidate.stored.reason if candidate.stored else None
        if was in ("account_busy", "agent_busy") and not candidate.starts:
            queue.account.needs_another_look |= was != candidate.reason

    def _advance(self, queue: Queue, held: int, starts_event_run: bool) -> None:
        routine = queue.routine
        assert routine
        if queue.took or held != routine.held or starts_event_run:
            hour, this_hour, last_hour = hourly_counts(routine, self._now)
            self._tx.change(
                tables.queues,
                queue.id,
                taken=routine.taken + queue.took,
                held=held,
                hour=hour,
                runs_this_hour=this_hour + starts_event_run,
                runs_last_hour=last_hour,
            )
        if queue.triggers_left and not held:
            is_event = routine.kind in runs.EVENT_KINDS
            queue.look_again(
                (queue.found.running_since or self._now) + BRIEF if is_event else self._now
            )

    def _start(self, candidate: Candidate, queue: Queue) -> None:
        stored, footing, plan, now = candidate.stored, candidate.footing, candidate.plan, self._now
        assert plan
        routine = plan.routine
        is_reported = routine is not None and candidate.kind != "approval"
        columns = {
            "status": "running",
            "reason": None,
            "message": None,
            "attempt": stored.attempt + 1 if stored else 1,
            "sequence": stored.sequence + 1 if stored else 1,
            "plan": candidate.revision_ids,
            "model": (stored and stored.model) or plan.model(self._tx.settings.model),
            "effort": routine.effort if routine else None,
            "notifies": is_reported and _notifies(routine, candidate.kind),
            "started_at": (stored and stored.started_at) or now,
            "claimed_at": now,
            "lease_until": self._lease_until,
        }
        run_id = self._store(candidate, queue, columns)
        claim = _claim(run_id, candidate, queue, columns)
        self.claims.append((claim, candidate.trigger_ids))
        data = RunData(
            account_id=claim.account_id,
            routine_id=claim.routine_id,
            routine_name=footing.routine_name,
            run_id=run_id,
            sequence=columns["sequence"],
            manual=claim.kind == "manual",
            dry_run=claim.dry_run,
            status="running",
            reason=None,
        )
        self._tx.announce(RunStarted, data, candidate.traceparent)

    def _store(self, candidate: Candidate, queue: Queue, columns: dict[str, Any]) -> str:
        """Insert the candidate's run or, since the pass has it locked and queued, update it."""
        stored, footing, trigger_ids = candidate.stored, candidate.footing, candidate.trigger_ids
        run_id = stored.id if stored else new_id("run")
        columns.update(
            agent_id=footing.agent_id,
            member_id=footing.member_id,
            conversation_id=footing.conversation_id,
            hops=candidate.hops,
        )
        if stored:
            self._tx.change(tables.runs, run_id, trigger_ids=trigger_ids, **columns)
        else:
            runs.add(
                self._tx,
                run_id,
                candidate.kind,
                trigger_ids,
                candidate.planned_at,
                account_id=queue.account.id,
                routine_id=queue.id,
                queue_id=queue.id,
                queued_at=candidate.since,
                in_turn=candidate.in_turn,
                traceparent=candidate.traceparent,
                **columns,
            )
        for trigger_id in trigger_ids[len(stored.trigger_ids) if stored else 0 :]:
            self._tx.change(tables.triggers, trigger_id, run_id=run_id)
        return run_id


def _notifies(routine: Any, kind: str) -> bool:
    is_mailed = routine.notify == "always" or (routine.notify == "auto" and kind == "schedule")
    return is_mailed or bool(routine.deliver_to)


def _claim(run_id: str, candidate: Candidate, queue: Queue, columns: dict[str, Any]) -> Claim:
    stored, footing = candidate.stored, candidate.footing
    assert candidate.plan
    return Claim(
        id=run_id,
        account_id=queue.account.id,
        routine_id=footing.routine_id,
        agent_id=footing.agent_id,
        member_id=footing.member_id,
        conversation_id=footing.conversation_id,
        kind=candidate.kind,
        attempt=columns["attempt"],
        dry_run=stored.dry_run if stored else False,
        options=(stored and stored.options) or {},
        planned_at=candidate.planned_at,
        started_at=columns["started_at"],
        claimed_at=columns["claimed_at"],
        seconds_used=stored.seconds_used if stored else 0,
        usage=Usage(stored.input_tokens, stored.output_tokens, stored.cost_usd)
        if stored
        else NO_USAGE,
        journalled=stored.journalled if stored else 0,
        hops=candidate.hops,
        traceparent=candidate.traceparent,
        model=columns["model"],
        plan=candidate.plan,
        revision_ids=candidate.revision_ids,
        limits=queue.account.limits,
        timezone=footing.timezone or queue.account.timezone,
        triggers=(),
    )
