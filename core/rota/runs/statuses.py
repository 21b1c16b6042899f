"""A run's statuses, their reasons, and the one table of moves between them."""

from typing import Literal

Status = Literal[
    "queued",
    "running",
    "waiting",
    "succeeded",
    "failed",
    "stopped",
    "out_of_budget",
    "expired",
    "skipped",
]

TRANSITIONS: dict[Status, tuple[Status, ...]] = {
    "queued": ("running", "stopped", "out_of_budget", "skipped", "failed"),
    # Back to queued after a crash or a hand-over. Skipped if its first check finds no work.
    "running": ("queued", "waiting", "succeeded", "failed", "stopped", "out_of_budget", "skipped"),
    "waiting": ("queued", "stopped", "expired"),
}
UNFINISHED = tuple(TRANSITIONS)
FAILURES: tuple[Status, ...] = ("failed", "out_of_budget")
# SQL for the runs that a queue's next run stands behind. The `runs_in_line` index has the same.
IN_LINE = "(status = 'queued' OR status = 'waiting' AND holds_queue)"

# Triggers from outside: they share `concurrent_runs`, can share a run, and change no memory.
EVENT_KINDS = ("webhook", "email")


def pool_of(kind: str) -> Literal["event", "scheduled"]:
    return "event" if kind in EVENT_KINDS else "scheduled"


def allows(before: str, after: str) -> str:
    """SQL that guards an UPDATE, given the expressions for the two statuses."""
    moves = ",".join(f"{old}>{new}" for old, news in TRANSITIONS.items() for new in news)
    return f"{before} || '>' || {after} = ANY('{{{moves}}}')"
