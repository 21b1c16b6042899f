"""A run's events."""

from typing import Any

from rota.db import Row

# What an UPDATE of `runs r` returns, so that its event can be announced.
RETURNED = """
    r.id, r.account_id, r.routine_id, r.queue_id, r.kind, r.dry_run, r.sequence, r.status,
    r.reason, r.traceparent
"""


def about(run: Row, routine_name: str | None) -> dict[str, Any]:
    return {
        "account_id": run.account_id,
        "routine_id": run.routine_id,
        "routine_name": routine_name,
        "run_id": run.id,
        "sequence": run.sequence,
        "manual": run.kind == "manual",
        "dry_run": run.dry_run,
        "status": run.status,
        "reason": run.reason,
    }
