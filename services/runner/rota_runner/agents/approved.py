"""The run of an `approval` trigger: it makes exactly the approved call, once, with no model."""

from rota import approvals
from rota.runs import Ending
from rota.tools.results import shortened
from rota.tools.tool import tool_name
from rota_runner.agents.attempt import Attempt, attempted, take_triggers
from rota_runner.agents.briefing import brief
from rota_runner.agents.guard import CARD_RESULT_CHARACTERS, Call
from rota_runner.agents.toolbox import toolbox
from rota_runner.agents.waits import approval_by_id, ask_if_in_doubt
from rota_runner.work import Waiting, Work

_KEY = "approved"


async def perform(work: Work) -> Ending | Waiting:
    outcome = await attempted(work, _go)
    if isinstance(outcome, Ending):
        async with work.journal.begin() as tx:
            said = outcome.result or outcome.message or ""
            approvals.record_result(tx, work.run.options["approval_id"], said)
    return outcome


async def _go(attempt: Attempt) -> Ending:
    await ask_if_in_doubt(attempt)
    approval = await approval_by_id(attempt, attempt.run.options["approval_id"])
    if approval is None:
        return Ending("failed", "internal_error", "Its approval is no longer stored.")
    await take_triggers(attempt.work, approval.run_id)
    async with attempt.service.db.begin() as tx:
        briefing = await brief(tx, attempt)
    # No other server need be up.
    wanted = approval.detail.get("connection_id")
    briefing.sources = [source for source in briefing.sources if source.id == wanted]
    tools = await toolbox(attempt, briefing)
    # The connection may have been renamed since.
    names = [tool_name(source.name, approval.detail["remote_name"]) for source in briefing.sources]
    usable = tools.get(names[0] if names else approval.tool)
    await Call(attempt, _KEY, approval.tool, approval.arguments, usable).settle(approval)

    [result] = attempt.record.all("result")
    tool, text = approval.tool, shortened(result["text"], CARD_RESULT_CHARACTERS)
    match result["status"]:
        case "done":
            return Ending("succeeded", result=f"Approved and done: `{tool}`.\n\n{text}".strip())
        case "unconfirmed":
            return Ending("succeeded", result=f"`{tool}` may have been done, and was not repeated.")
        case "deferred":
            return Ending("succeeded", result=f"`{tool}` is now a spend, so an admin must approve.")
    return Ending("failed", "tool_error", f"The approved call of {tool} failed: {text}")
