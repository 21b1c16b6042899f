"""Trying a routine's draft, dry, on what started its last runs."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from rota import problems, revisions, tables, transcripts, triggers
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.routines import RoutineConfig
from rota.runs import UNFINISHED
from rota.tables.agents_work import backtests

USUAL_RUNS, MAX_RUNS = 5, 20
_SHOWN = ("status", "reason", "message", "result", "model", "cost_usd")
# A skipped due time has nothing to replay, but a skipped call or email does.
_LAST_RUNS = """
    SELECT id FROM runs
    WHERE routine_id = %(routine_id)s AND finished_at IS NOT NULL AND NOT dry_run
      AND kind <> 'approval' AND (status <> 'skipped' OR pool = 'event')
    ORDER BY id DESC LIMIT %(last)s
"""


async def start(
    tx: Transaction, routine: Row, config: RoutineConfig, last: int = USUAL_RUNS
) -> str:
    """`config` is the routine with its draft applied, and checked. Returns the backtest's ID."""
    if not 1 <= last <= MAX_RUNS:
        raise problems.invalid({"last": f"A backtest replays 1 to {MAX_RUNS} runs."})
    plan = await _plan(tx, routine, config)
    old_runs = await tx.rows(_LAST_RUNS, routine_id=routine.id, last=last)
    if not old_runs:
        raise problems.conflict("no_history", "The routine has no finished run to replay yet.")
    backtest_id = new_id("bkt")
    whose = {"account_id": routine.account_id, "routine_id": routine.id}
    for old in reversed(old_runs):
        queued = triggers.start(
            tx,
            "manual",
            queue_id=backtest_id,
            agent_id=config.agent_id,
            member_id=routine.created_by,
            conversation_id=routine.conversation_id,
            dry_run=True,
            plan=plan,
            options={"replays": old.id},
            **whose,
        )
        tx.add(backtests, id=backtest_id, old_run_id=old.id, new_run_id=queued.run_id, **whose)
    return backtest_id


async def of_routine(tx: Transaction, routine_id: str, limit: int = 20) -> Sequence[Row]:
    """Newest first, each with its `id` and `created_at`."""
    query = select(backtests.c.id, backtests.c.created_at).filter_by(routine_id=routine_id)
    return await tx.rows(query.distinct().order_by(backtests.c.id.desc()).limit(limit))


async def report(tx: Transaction, routine_id: str, backtest_id: str) -> dict[str, Any]:
    """Old and new side by side. A side is null once its run has been pruned."""
    query = select(backtests).filter_by(id=backtest_id, routine_id=routine_id)
    rows = await tx.rows(query.order_by(backtests.c.old_run_id.desc()))
    if not rows:
        raise problems.not_found("backtest")
    pairs = [
        {"old": await _side(tx, row.old_run_id), "new": await _side(tx, row.new_run_id)}
        for row in rows
    ]
    is_running = any(pair["new"] and pair["new"]["status"] in UNFINISHED for pair in pairs)
    head = {"id": backtest_id, "routine_id": routine_id, "created_at": rows[0].created_at}
    return head | {"status": "running" if is_running else "finished", "runs": pairs}


async def _plan(tx: Transaction, routine: Row, config: RoutineConfig) -> list[str]:
    agent = await tx.row(select(tables.agents).filter_by(id=config.agent_id, deleted_at=None))
    if agent is None:
        raise problems.invalid({"agent_id": "The routine's agent has been removed."})
    if agent.config.get("endpoint"):
        raise problems.invalid({"agent_id": "An endpoint agent cannot be dry-run or backtested."})
    skill = select(tables.skills.c.revision_id).filter_by(id=config.skill_id, deleted_at=None)
    skill_revision = await tx.value(skill)
    plan = [agent.revision_id, revisions.keep(tx, routine.id, config.stored())]
    return [*plan, skill_revision] if skill_revision else plan


async def _side(tx: Transaction, run_id: str) -> dict[str, Any] | None:
    if (run := await tx.row(select(tables.runs).filter_by(id=run_id))) is None:
        return None
    results = [each for each in await transcripts.read(tx, run_id) if each["kind"] == "result"]

    def calls(matching: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{key: each[key] for key in ("tool", "arguments", "status")} for each in matching]

    return {
        "run_id": run.id,
        **{name: getattr(run, name) for name in _SHOWN},
        "actions": calls([each for each in results if each["effect"] in ("write", "spend")]),
        "unrecorded_reads": calls([each for each in results if each.get("recording") == "missing"]),
    }
