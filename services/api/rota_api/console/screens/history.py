"""What has happened: runs, triggers, why, and backtests."""

from typing import get_args

from rota.checks import finding
from rota.runs import Status
from rota.tables import routines
from rota.triggers.offers import Verdict
from rota_api import approvals, backtests, replays, runs, transcripts, triggers
from rota_api.console import choices
from rota_api.console.pages import Context, Routes
from rota_api.console.screens.routines import about
from rota_api.console.visits import Visit

routes = Routes()

# A run can take a hundred calls. The inputs of the rest are a link away.
_INPUTS_SHOWN = 5


@routes.page("/runs", "runs/list.html")
async def all_runs(visit: Visit, routine_id: str | None = None) -> Context:
    query = visit.filters(runs.RunQuery, "status", "since", "until", routine_id=routine_id)
    return {"runs": await runs.listed(visit.tx, visit.caller, query), "statuses": get_args(Status)}


@routes.page("/routines/{routine_id}/runs", "routines/runs.html")
async def routine_runs(visit: Visit, routine_id: str) -> Context:
    return await about(visit, routine_id) | await all_runs(visit, routine_id)


@routes.page("/runs/{run_id}", "runs/run.html")
async def one_run(visit: Visit, run_id: str) -> Context:
    tx, caller = visit.tx, visit.caller
    run = await runs.read(tx, caller, run_id)
    context: Context = {"triggers": [], "transcript": [], "files": [], "later_steps": None}
    if run.may_read:
        paging = visit.filters(transcripts.StepQuery, limit=200)
        steps = await transcripts.read(tx, caller, run_id, paging)
        shown = run.trigger_ids[:_INPUTS_SHOWN]
        context = {
            "triggers": [await triggers.read(tx, caller, each) for each in shown],
            "transcript": [dict(step) for step in steps.items],
            "later_steps": steps.next_cursor,
            "files": (await transcripts.files(tx, caller, run_id)).items,
        }
    asked = await visit.every(approvals.listed, approvals.ApprovalQuery, run_id=run_id)
    return context | {
        "run": run,
        "approvals": asked,
        "places": await choices.places(visit, asked),
        "may_continue": run.finished_at and run.started_at and run.member_id == caller.id,
    }


@routes.page("/routines/{routine_id}/triggers", "routines/triggers.html")
async def routine_triggers(visit: Visit, routine_id: str) -> Context:
    names = ("verdict", "key", "since", "until")
    query = visit.filters(triggers.TriggerQuery, *names, routine_id=routine_id)
    return await about(visit, routine_id) | {
        "triggers": await triggers.listed(visit.tx, visit.caller, query),
        "verdicts": get_args(Verdict),
    }


@routes.page("/triggers/{trigger_id}", "runs/trigger.html")
async def one_trigger(visit: Visit, trigger_id: str) -> Context:
    trigger = await triggers.read(visit.tx, visit.caller, trigger_id)
    routine = await finding.one(visit.tx, visit.caller, routines, trigger.routine_id)
    is_theirs = routine and routine.created_by == visit.caller.id and routine.kind == trigger.kind
    return {"trigger": trigger, "may_replay": is_theirs and visit.may_change}


@routes.page("/routines/{routine_id}/why", "routines/why.html")
async def why(visit: Visit, routine_id: str) -> Context:
    at = visit.clock.read(visit.query("at"))
    answer = await replays.why(visit.tx, visit.caller, routine_id, replays.WhyQuery(at=at))
    return await about(visit, routine_id) | {"at": at, "explanation": answer.explanation}


@routes.page("/routines/{routine_id}/backtests", "routines/backtests.html")
async def routine_backtests(visit: Visit, routine_id: str) -> Context:
    tx, caller = visit.tx, visit.caller
    made = (await backtests.listed(tx, caller, routine_id)).items
    chosen = visit.query("id") or (made[0].id if made else None)
    report = await backtests.read(tx, caller, routine_id, chosen) if chosen else None
    return await about(visit, routine_id) | {"backtests": made, "report": report}
