"""What keeps a routine from being resumed, or run now."""

from rota import runs, schedules, tables
from rota.checks import finding
from rota.checks import routines as checks
from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota.problems import Problem, conflict, forbidden, invalid
from rota.schedules import ScheduleError


async def to_resuming(tx: Transaction, caller: Caller, routine: Row) -> Problem | None:
    if routine.state == "ended":
        ended = "A loop never restarts." if routine.kind == "loop" else "Give it a new schedule."
        return conflict("ended", f"The routine has ended. {ended}")
    agent = await finding.one(tx, caller, tables.agents, routine.agent_id)
    if not agent:
        return conflict("agent_removed", "Its agent was deleted. Give it another agent first.")
    if why := caller.barred_from(agent):
        return conflict("agent_removed", why)
    if routine.channel_id and not await checks.has_channel(tx, caller, routine.channel_id):
        return conflict("channel_removed", "Its channel was deleted. Choose another, or none.")
    if routine.kind == "schedule" and routine.paused_reason in (None, "broken"):
        try:
            schedules.check(schedules.read_schedule(routine.config["start"]["schedule"]), tx.now, 1)
        except ScheduleError as error:
            return conflict(error.code, f"{error.message} Change its schedule first.")
    return None


async def check_runnable(tx: Transaction, caller: Caller, routine: Row, dry_run: bool) -> None:
    agent = await finding.one(tx, caller, tables.agents, routine.agent_id)
    if agent and (why := caller.barred_from(agent)):
        raise forbidden(why)
    if agent and dry_run and agent.config.get("endpoint"):
        raise invalid({"dry_run": "An endpoint agent makes its own calls, so it has no dry run."})
    if routine.kind == "loop" and routine.state == "ended":
        raise conflict("ended", "The loop has ended, and never restarts.")
    if await runs.unfinished(tx, [routine.id]):
        raise conflict("previous_run_active", "The routine's previous run has not finished.")
