"""Routine tools, for chat alone. They only propose: the api acts, once the member approves."""

import asyncio
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from sqlalchemy import select

from rota import approvals, problems, schedules, tables
from rota.approvals import proposals
from rota.db import Transaction
from rota.names import Config, folded
from rota.routines import LoopStart, RoutineConfig
from rota.schedules.words import every_seconds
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
        self._detail: dict[str, Any] | problems.Problem = {}

    def fault(self, arguments: Arguments) -> str | None:
        return None  # `prepare` finds them.

    async def prepare(self, arguments: Arguments) -> None:
        try:
            self._detail = await self._checked(arguments)
        except problems.Problem as problem:
            self._detail = problem

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        run, detail = self.attempt.run, self._detail
        if isinstance(detail, problems.Problem):
            return Answer(detail.detail, failed=True)
        if arguments.get("suggested"):
            if await tx.value(_HAS_SUGGESTED, id=run.conversation_id):
                return Answer("Suggest no more routines here unless the member asks.", failed=True)
            detail |= {"suggested": True}
        message = f"{run.plan.agent.name} proposes {self._what}: {detail['name']}."
        fields = {"tool": self.tool.name, "effect": "write", "arguments": arguments}
        detail |= {"parameters": self.tool.parameters}
        await approvals.request(
            tx, run, card("proposal", message, **fields, detail=detail, waits=False)
        )
        when = f" ({detail['description']})" if "description" in detail else ""
        return Answer(f"Proposed{when}. Nothing changes until the member approves the card.")

    async def _checked(self, arguments: Arguments) -> dict[str, Any]:
        """What the card shows. It raises a Problem for the faults that a model can mend at once.

        The api makes all of its checks when the member approves.
        """
        run = self.attempt.run
        async with self.attempt.service.db.begin() as tx:
            action, routine, body = await proposals.change_of(
                tx, run.account_id, run.agent_id, self.tool.name, arguments
            )
            role = await tx.value(select(tables.members.c.role).filter_by(id=run.member_id))
            live = select(tables.routines.c.id).filter_by(
                account_id=run.account_id, deleted_at=None
            )
            namesake = await tx.value(live.filter_by(folded_name=folded(body.get("name", ""))))
        may_manage = role == "admin" and action in ("pause", "delete")
        if routine and routine.created_by != run.member_id and not may_manage:
            raise problems.forbidden("That routine is another member's. Ask its creator.")
        if namesake and namesake != (routine and routine.id):
            raise problems.invalid({"name": f'Another routine is named "{body["name"]}".'})
        settings = (routine.config if routine else {}) | body
        detail: dict[str, Any] = {"routine_id": routine.id} if routine else {}
        if settings["start"]["kind"] == "schedule":
            zone = routine and routine.config["start"].get("schedule", {}).get("timezone")
            try:
                detail |= await asyncio.to_thread(self._times, settings["start"], zone, tx.now)
            except schedules.ScheduleError as error:
                if "start" in body:
                    raise problems.invalid({error.field_under("schedule"): error.message}) from None
        try:
            config = RoutineConfig.model_validate(settings)
        except ValidationError as error:
            raise problems.invalid(proposals.faults_of(error)) from None
        if isinstance(config.start, LoopStart):
            every = every_seconds(config.start.every_seconds)
            detail["description"] = f"Repeats {every}, at most {config.start.max_runs} times"
        return detail | {"name": config.name, "instruction": config.instruction}

    def _times(self, start: dict[str, Any], zone: str | None, now: datetime) -> dict[str, Any]:
        run = self.attempt.run
        zone, least = zone or run.timezone, run.limits.min_interval_seconds
        read = schedules.preview(
            schedule=start["schedule"], zone=zone, now=now, min_interval_seconds=least
        )
        assert read.schedule
        return {
            "description": read.description,
            "next": read.next,
            "timezone": read.schedule.timezone,
        }
