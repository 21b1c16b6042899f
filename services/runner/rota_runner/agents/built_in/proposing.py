"""Routine tools, for chat alone. They only propose: the api acts, once the member approves."""

from pydantic_core import to_json

from rota import approvals
from rota.approvals import proposals
from rota.checks.proposals import card_detail
from rota.db import Transaction
from rota.names import Config
from rota.problems import Problem
from rota.tools import Answer
from rota_runner.agents.attempt import Attempt
from rota_runner.agents.usable import Arguments, Inside, Usable, described
from rota_runner.agents.waits import card

_ROUTINES = """
    SELECT r.name, r.kind, r.state, a.name AS agent, m.name AS creator,
           d.next_due_at AS next_run_at, r.config->'start'->'schedule' AS schedule,
           left(r.config->>'instruction', 300) AS instruction
    FROM routines r JOIN agents a ON a.id = r.agent_id JOIN members m ON m.id = r.created_by
    LEFT JOIN due_times d ON d.routine_id = r.id
    WHERE r.account_id = %(account_id)s AND r.deleted_at IS NULL
    ORDER BY r.created_by <> %(member_id)s, r.folded_name LIMIT 100
"""
_HAS_SUGGESTED = """
    SELECT EXISTS (
        SELECT FROM approvals WHERE conversation_id = %(id)s AND kind = 'proposal'
        AND (detail ? 'suggested' OR status = 'denied' AND NOT detail ? 'routine_id')
    )
"""


def tools(attempt: Attempt) -> list[Usable]:
    return [ListRoutines(attempt), *(Propose(attempt, name) for name in proposals.TOOLS)]


class ListRoutines(Inside):
    """List the team's routines, this member's first."""

    name, shape = "list_routines", Config

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        run = self.attempt.run
        found = await tx.rows(_ROUTINES, account_id=run.account_id, member_id=run.member_id)
        return Answer(to_json([each._asdict() for each in found]).decode())


class Propose(Inside):
    def __init__(self, attempt: Attempt, name: str) -> None:
        _, shape, what = proposals.TOOLS[name]
        about = (
            f"Propose {what}. Nothing changes until the member approves the card they are shown."
        )
        Usable.__init__(self, attempt, described(name, about, shape, "read"))
        self._what = what

    def fault(self, arguments: Arguments) -> str | None:
        return None  # `apply` finds them, in the API's words.

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        run, name = self.attempt.run, self.tool.name
        try:
            change = await proposals.change_of(tx, run.account_id, run.agent_id, name, arguments)
            detail = await card_detail(tx, run.member_id, change)
        except Problem as problem:
            return Answer(problem.detail, failed=True)
        if arguments.get("suggested"):
            if await tx.value(_HAS_SUGGESTED, id=run.conversation_id):
                return Answer("Suggest no more routines here unless the member asks.", failed=True)
            detail["suggested"] = True
        message = f"{run.plan.agent.name} proposes {self._what}: {detail['name']}."
        detail["parameters"] = self.tool.parameters
        call = {"tool": name, "effect": "write", "arguments": arguments}
        await approvals.request(
            tx, run, card("proposal", message, **call, detail=detail, waits=False)
        )
        when = detail["description"]
        return Answer(f"Proposed ({when}). Nothing changes until the member approves the card.")
