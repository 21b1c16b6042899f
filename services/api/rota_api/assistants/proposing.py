"""A proposal from an outside assistant. It becomes the same card as one made in chat."""

from types import SimpleNamespace

from sqlalchemy import func, select

from rota import approvals, conversations, runs, tables
from rota.approvals import proposals
from rota.checks import finding
from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.checks.proposals import card_detail
from rota.db import Transaction
from rota.ids import new_id
from rota.problems import conflict, invalid
from rota.tables.agents_work import approvals as table
from rota_api.views import View

MAX_PENDING = 20


class Proposal(View):
    approval_id: str
    url: str
    message: str
    description: str


async def propose(tx: Transaction, caller: Caller, arguments: Body, *, tool: str) -> Proposal:
    caller.must_not_be_viewer()
    action, shape, what = proposals.TOOLS[tool]
    parsed(shape, arguments)
    await _check_room(tx, caller)
    is_named = action != "create" or arguments.get("agent")
    usual_agent = "" if is_named else await _only_agent(tx, caller)
    change = await proposals.change_of(tx, caller.account_id, usual_agent, tool, dict(arguments))
    detail = await card_detail(tx, caller.id, change)
    agent_id = change.routine.agent_id if change.routine else change.body["agent_id"]
    message = f"An assistant proposes {what}: {detail['name']}."
    # An approval belongs to a run, so the request is recorded as one that has finished.
    whose = {
        "account_id": caller.account_id,
        "routine_id": None,
        "agent_id": agent_id,
        "member_id": caller.id,
        "conversation_id": await conversations.direct(tx, caller.account_id, caller.id, agent_id),
        "traceparent": None,
    }
    run_id = new_id("run")
    ended = {"status": "succeeded", "result": message, "started_at": tx.now, "finished_at": tx.now}
    runs.add(tx, run_id, "chat", [], tx.now, queue_id=run_id, **whose, **ended)
    conversations.post(tx, whose["conversation_id"], "note", message, author_id=None, run_id=run_id)
    card = approvals.Request(
        new_id("apr"),
        "proposal",
        message,
        tool,
        "write",
        arguments,
        detail=detail | {"parameters": shape.model_json_schema()},
        waits=False,
    )
    await approvals.request(tx, SimpleNamespace(id=run_id, limits=caller.limits, **whose), card)
    return Proposal(
        approval_id=card.id,
        url=f"{tx.settings.public_url}/approvals/{card.id}",
        message="Nothing changes until the member approves it at that URL.",
        description=detail["description"],
    )


async def _check_room(tx: Transaction, caller: Caller) -> None:
    theirs = {"account_id": caller.account_id, "member_id": caller.id, "kind": "proposal"}
    pending = select(func.count()).select_from(table).filter_by(status="pending", **theirs)
    if await tx.value(pending) >= MAX_PENDING:
        raise conflict("limit_reached", f"{MAX_PENDING} proposals already wait for a decision.")


async def _only_agent(tx: Transaction, caller: Caller) -> str:
    found = await tx.rows(finding.live(tables.agents, caller))
    usable = [agent for agent in found if not caller.barred_from(agent)]
    if len(usable) != 1:
        raise invalid({"agent": "Name the agent that is to run it. list_agents shows them."})
    return str(usable[0].id)
