"""Backtests: a routine's draft, run dry on what started its last runs."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from rota import backtests, tables
from rota.checks import creators, finding
from rota.checks import routines as checks
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults, parsed
from rota.db import Transaction
from rota.problems import conflict
from rota_api.routines.reading import drafted
from rota_api.views import Asked, Page, View, page


class BacktestAsked(Asked):
    last: Annotated[int, Field(ge=1, le=backtests.MAX_RUNS)] = backtests.USUAL_RUNS


class Side(View):
    run_id: str
    status: str
    reason: str | None
    message: str | None
    result: str | None
    model: str | None
    cost_usd: float | None
    actions: list[dict[str, Any]]
    unrecorded_reads: list[dict[str, Any]]


class Pair(View):
    old: Side | None
    new: Side | None


class Listed(View):
    id: str
    created_at: datetime


class Backtest(Listed):
    routine_id: str
    status: Literal["running", "finished"]
    runs: list[Pair]


async def start(tx: Transaction, caller: Caller, routine_id: str, body: Body) -> Backtest:
    """Try the draft, or with none the live version, on the routine's last runs."""
    routine = await creators.own(tx, caller, routine_id, "backtest")
    last = parsed(BacktestAsked, body).last
    faults = Faults(checks.merged(tx, routine, drafted(tx, routine)))
    config = await checks.checked(tx, caller, faults, routine)
    for latest in await backtests.of_routine(tx, routine.id, limit=1):
        if (await read(tx, caller, routine_id, latest.id)).status == "running":
            raise conflict("previous_run_active", "The routine's last backtest has not finished.")
    return await read(tx, caller, routine_id, await backtests.start(tx, routine, config, last))


async def listed(tx: Transaction, caller: Caller, routine_id: str) -> Page[Listed]:
    """The latest twenty."""
    await _must_see(tx, caller, routine_id)
    return page([Listed.of(row) for row in await backtests.of_routine(tx, routine_id)])


async def read(tx: Transaction, caller: Caller, routine_id: str, backtest_id: str) -> Backtest:
    """Old and new results, actions and cost, side by side."""
    await _must_see(tx, caller, routine_id)
    return Backtest.model_validate(await backtests.report(tx, routine_id, backtest_id))


async def _must_see(tx: Transaction, caller: Caller, routine_id: str) -> None:
    routine = await finding.find(tx, caller, tables.routines, routine_id)
    await creators.must_oversee(tx, caller, routine.created_by, "see its backtests")
