"""Triggers and runs in sentences. Stored messages can quote inputs, so they are private."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from rota.db import Row

_NOUNS = {
    "webhook": "call",
    "email": "email",
    "manual": "manual start",
    "approval": "approved action",
    "chat": "chat message",
    "schedule": "due time",
    "loop": "due time",
}
_STATUSES = {
    "queued": "is queued",
    "running": "is running",
    "waiting": "is waiting for a person",
    "succeeded": "succeeded",
    "failed": "failed",
    "stopped": "was stopped",
    "out_of_budget": "ran out of budget",
    "expired": "expired",
    "skipped": "was skipped",
}
_DELIVERIES = {"mail": "The email", "slack": "The Slack post", "webhook": "The webhook"}
_LATE = timedelta(minutes=1)


@dataclass(frozen=True)
class Clock:
    """Tells times in one zone, and leaves out the date on the day being explained."""

    zone: tzinfo
    moment: datetime

    def __call__(self, time: datetime) -> str:
        local = time.astimezone(self.zone)
        is_same_day = local.date() == self.moment.astimezone(self.zone).date()
        return f"{local:%H:%M:%S}" if is_same_day else self.in_full(time)

    def in_full(self, time: datetime) -> str:
        local = time.astimezone(self.zone)
        return f"{local:%H:%M:%S} on {local:%a} {local.day} {local:%b %Y}"


def trigger_sentence(trigger: Row, clock: Clock, private: bool) -> str:
    noun, at = _NOUNS[trigger.kind], clock(trigger.occurred_at)
    named = f" ({trigger.key})" if private and trigger.key else ""
    if trigger.count > 1:
        until = clock(trigger.last_occurred_at)
        subject = f"{trigger.count:,} {noun}s{named} from {at} to {until} were"
    elif trigger.original_id and trigger.verdict != "duplicate":
        subject = f"A replay of an earlier {noun}{named} at {at} was"
    elif trigger.due_at:
        is_late = trigger.occurred_at - trigger.due_at > _LATE
        late = f", which Rota saw only at {at}," if is_late else ""
        subject = f"The due time {clock(trigger.due_at)}{late} was"
    else:
        subject = f"{'An' if noun[0] in 'ae' else 'A'} {noun}{named} at {at} was"
    if trigger.verdict == "duplicate":
        return f"{subject} recorded as a duplicate of an earlier one, and started nothing."
    return f"{subject} {trigger.verdict}{_cause(trigger, private)}"


def run_sentence(run: Row, clock: Clock, private: bool) -> str:
    others = len(run.trigger_ids) - 1
    subject = f"Its {'dry ' if run.dry_run else ''}run {run.id}"
    subject += f", shared with {others} more," if others > 0 else ""
    subject += f" started at {clock(run.started_at)} and" if run.started_at else ""
    ended = f" at {clock(run.finished_at)}" if run.finished_at else ""
    return f"{subject} {_STATUSES[run.status]}{ended}{_cause(run, private)}"


def delivery_sentence(delivery: Row, clock: Clock, private: bool) -> str:
    subject = _DELIVERIES[delivery.kind] + (f" to {delivery.to}" if private else "")
    if delivery.status == "delivered":
        return f"{subject} was delivered at {clock(delivery.finished_at)}."
    outcome = "failed" if delivery.status == "failed" else "has not been delivered yet"
    return f"{subject} {outcome}. {delivery.message if private else ''}".rstrip()


def waiting_sentence(ahead: int, queued: Row | None, private: bool) -> str:
    behind = f", behind {ahead:,} more" if ahead > 0 else ""
    if queued is None:
        return f"It is waiting for a runner to give it a run{behind}."
    return f"It is waiting{behind}, and the routine's next run is queued{_cause(queued, private)}"


def _cause(row: Row, private: bool) -> str:
    reason = f" ({row.reason.replace('_', ' ')})" if row.reason else ""
    return f"{reason}. {row.message}" if private and row.message else f"{reason}."
