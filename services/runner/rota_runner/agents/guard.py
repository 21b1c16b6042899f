"""The guard at the tool call. Every call that a model makes, however it was steered, comes here.

A call's journal entries say how far it got, so settling it again after a crash repeats nothing:
`asked` for each wait, `intent` before a write is sent, and one `result`.
"""

import asyncio
import logging
from typing import Any

from prometheus_client import Counter

from rota import approvals, tracing
from rota.approvals import Kind, Request, grants
from rota.approvals.flags import flags_for
from rota.db import Row, Transaction
from rota.tools import Answer, CredentialRefused, InDoubt, NotSent, ToolTrouble
from rota.tools.results import shortened
from rota.transcripts import CallStatus
from rota_runner.agents.attempt import Attempt
from rota_runner.agents.record import Step
from rota_runner.agents.sending import patiently_read, undisturbed
from rota_runner.agents.usable import Arguments, Inside, Usable
from rota_runner.agents.waits import MAY_HAVE_LANDED, card, cut_off, standing, wait_for

log = logging.getLogger(__name__)

CALLS = Counter("rota_tool_calls_total", "Tool calls by how they ended.", ["effect", "status"])

CARD_RESULT_CHARACTERS = 4000
# One run gone astray must not bury everyone's other cards.
MAX_DEFERRED = 100
_RISK = {None: 0, "read": 0, "write": 1, "spend": 2}
_DEFERRED = (
    "This call has not been made. It waits for a person's approval, and is made once they give "
    "it. Do not call it again. Go on without it, and say in your answer that it awaits approval."
)
_DECLINED = {
    "action": "A person denied this call, so it was not made. Do not try it another way.",
    "unconfirmed": "This call was sent once and may have taken effect. Do not repeat it.",
    "credential": "This call was not made, as its credentials were refused. Go on without it.",
    "question": "The person chose not to answer.",
}


class Call:
    """One tool call. `usable` is None for a tool that the run was not offered."""

    def __init__(
        self, attempt: Attempt, key: str, name: str, arguments: Any, usable: Usable | None
    ) -> None:
        self.attempt, self.key, self.name, self.usable = attempt, key, name, usable
        self.arguments: Arguments = arguments
        self.effect: str | None = None
        self.approval: Row | None = None

    async def settle(self, approval: Row | None = None) -> None:
        """Returns once the call has a result. Raises Halt to wait, and ToolTrouble to fail."""
        last, decided = await standing(self.attempt, self.key)
        if last and last["kind"] == "result":
            return
        if last and last["kind"] == "intent":
            raise cut_off(self.attempt, last)
        approval = self.approval = decided or approval
        if approval:
            self.arguments, self.effect = approval.arguments, approval.effect
        with tracing.span("tool", tool=self.name if self.usable else None):
            if approval and approval.status != "approved":
                note = f" Their note: {approval.note}" if approval.note else ""
                status: CallStatus = "unconfirmed" if approval.kind == "unconfirmed" else "denied"
                await self._conclude(status, _DECLINED[approval.kind] + note)
            elif approval and approval.kind == "question":
                self._note("done", f"The person answered: {approval.answer}")
            elif fault := self._fault():
                await self._conclude("failed", fault)
            else:
                assert self.usable
                await self._proceed(self.usable)
        await self.attempt.journal.save()

    def _fault(self) -> str | None:
        if self.usable is None:
            return f"This run has no tool named {self.name[:100]}."
        if not isinstance(self.arguments, dict):
            return "The arguments must be one JSON object."
        asked_of = self.approval.detail.get("connection_id") if self.approval else None
        if asked_of and asked_of != self.usable.connection_id:
            return f"The connection that {self.name} was approved for is gone."
        return self.usable.fault(self.arguments)

    async def _proceed(self, usable: Usable) -> None:
        self.effect = usable.effect(self.arguments)
        is_marking = usable.leaves_mark if isinstance(usable, Inside) else self.effect != "read"
        if self.attempt.run.dry_run and is_marking:
            self._note(
                "dry", "This is a dry run: the call was recorded, not made. Go on as if it worked."
            )
        elif isinstance(usable, Inside):
            if question := usable.question(self.arguments):
                raise self._wait("question", question)
            async with self.attempt.journal.begin() as tx:
                self._note_answer(await usable.apply(tx, self.arguments))
        elif self.effect == "read":
            await self._read(usable)
        else:
            self.attempt.check_time()
            await undisturbed(self._write(usable))

    async def _read(self, usable: Usable) -> None:
        recorded = self.attempt.recorded
        if recorded is not None and (old := self._recording(recorded)):
            self._note(old["status"], old["text"], outside=old.get("outside"), recording="served")
            return
        try:
            answer = await patiently_read(
                self.attempt, lambda: usable.call(self.arguments, self.key)
            )
        except ToolTrouble as trouble:
            if isinstance(trouble, CredentialRefused) and not self.attempt.run.dry_run:
                raise self._wait_for_credentials(trouble) from None
            self._note("failed", str(trouble))
            raise
        self._note_answer(answer, recording=None if recorded is None else "missing")

    def _recording(self, recorded: list[Step]) -> Step | None:
        """The same read made again gets the next recording of it, and then the last."""
        old = [step for step in self._same(recorded) if step["status"] in ("done", "failed")]
        made = len(self._same(self.attempt.record.all("result")))
        return old[min(made, len(old) - 1)] if old else None

    def _same(self, results: list[Step]) -> list[Step]:
        return [r for r in results if (r["tool"], r["arguments"]) == (self.name, self.arguments)]

    async def _write(self, usable: Usable) -> None:
        if not await self._intend(usable):
            return
        # A process that froze since the commit may have lost the run, and must then send nothing.
        await self.attempt.journal.save()
        try:
            async with asyncio.timeout(max(self.attempt.seconds_left, 1)):
                answer = await usable.call(self.arguments, self.key)
        except CredentialRefused as refusal:
            raise self._wait_for_credentials(refusal) from None
        except NotSent as trouble:
            await self._conclude("failed", f"{self.name} was not done. {trouble}")
            raise
        except (InDoubt, TimeoutError) as doubt:
            cause = str(doubt) or f"{self.name} had not answered when the run's time ran out."
            raise self._wait("unconfirmed", f"{cause} {MAY_HAVE_LANDED}") from None
        except Exception:  # Failing the run would invite a replay of what may have been done.
            log.exception(
                "A write met an error inside Rota.", extra={"run_id": self.attempt.run.id}
            )
            cause = f"{self.name} met an error inside Rota."
            raise self._wait("unconfirmed", f"{cause} {MAY_HAVE_LANDED}") from None
        self._note_answer(answer)
        await self._tell_card()

    async def _intend(self, usable: Usable) -> bool:
        """Commit the intent to write if a person or a grant allows it. If not, ask."""
        attempt, approval = self.attempt, self.approval
        # An admin may have made the tool a spend since it was approved as a write.
        is_approved = approval is not None and _RISK[approval.effect] >= _RISK[self.effect]
        request = None if is_approved else self._request(usable)
        async with attempt.journal.begin() as tx:
            grant_id = None if is_approved else await self._grant(tx, usable)
            if request is None or grant_id:
                if refusal := await usable.reserve(tx):
                    self._note("failed", refusal)
                    self._record_on_card(tx)
                    return False
                basis = {"grant_id": grant_id, "approval_id": approval and approval.id}
                attempt.record.note(
                    "intent", **self._about(), **basis, connection_id=usable.connection_id
                )
                return True
            if not request.waits:
                await self._defer(tx, request)
                return False
        raise wait_for(attempt, self.key, request)

    async def _defer(self, tx: Transaction, request: Request) -> None:
        results = self.attempt.record.all("result")
        if sum(each["status"] == "deferred" for each in results) >= MAX_DEFERRED:
            self._note("failed", f"Not asked for: a run leaves at most {MAX_DEFERRED} approvals.")
        else:
            approval_id = await approvals.request(tx, self.attempt.run, request)
            self._note("deferred", _DEFERRED, approval_id=approval_id)

    async def _grant(self, tx: Transaction, usable: Usable) -> str | None:
        run, routine = self.attempt.run, self.attempt.routine
        if self.effect != "write" or not (routine and run.routine_id):
            return None
        # A grant does not overrule a person's refusal, nor repeat in other words a write in doubt.
        results = self.attempt.record.all("result")
        is_denied = any(each["status"] == "denied" for each in self._same(results))
        if is_denied or any(
            (r["tool"], r["status"]) == (self.name, "unconfirmed") for r in results
        ):
            return None
        skill = run.plan.skill
        basis = grants.basis_of(
            routine.instruction, run.agent_id, skill.instructions if skill else ""
        )
        return await grants.use(tx, run.routine_id, basis, self.name, usable.judged(self.arguments))

    def _request(self, usable: Usable) -> Request:
        attempt = self.attempt
        is_timed = attempt.start_kind in ("schedule", "loop") and not attempt.inputs
        message = f"{attempt.run.plan.agent.name} wants to {usable.purpose(self.arguments)}."
        merges = is_timed and self.effect == "write" and not attempt.waits
        return self._card("action", message)._replace(waits=attempt.waits, merges=merges)

    def _card(self, kind: Kind, message: str) -> Request:
        attempt, usable = self.attempt, self.usable
        trusted = [*attempt.instructions, *attempt.also_trusted]
        detail: dict[str, Any] = {}
        if usable:
            detail = {"connection_id": usable.connection_id, "remote_name": usable.tool.remote_name}
            detail["parameters"] = usable.tool.parameters
        return card(
            kind,
            message,
            tool=self.name,
            effect=self.effect,
            arguments=self.arguments,
            flags=flags_for(self.arguments, trusted, attempt.outside_texts()),
            detail=detail,
        )

    def _wait(self, kind: Kind, message: str) -> Exception:
        return wait_for(self.attempt, self.key, self._card(kind, message))

    def _wait_for_credentials(self, refusal: CredentialRefused) -> Exception:
        return self._wait("credential", f"{refusal} Then approve to try again, or deny to go on.")

    async def _conclude(self, status: CallStatus, text: str) -> None:
        self._note(status, text)
        await self._tell_card()

    async def _tell_card(self) -> None:
        if self.approval and self.approval.status == "approved":
            async with self.attempt.journal.begin() as tx:
                self._record_on_card(tx)

    def _record_on_card(self, tx: Transaction) -> None:
        if self.approval:
            text = shortened(self.attempt.record.steps[-1]["text"], CARD_RESULT_CHARACTERS)
            approvals.record_result(tx, self.approval.id, text)

    def _note_answer(self, answer: Answer, recording: str | None = None) -> None:
        outside = self.usable is not None and self.usable.reads_outside
        status: CallStatus = "failed" if answer.failed else "done"
        self._note(status, answer.text, outside=outside, recording=recording)

    def _note(
        self, status: CallStatus, text: str, outside: bool | None = None, **more: Any
    ) -> None:
        if outside:
            self.attempt.record.note_outside()
        edited = self.approval is not None and self.approval.asked_arguments is not None
        marks = {"outside": outside or None, "edited": edited or None}
        self.attempt.record.note(
            "result", **self._about(), status=status, text=text, **marks, **more
        )
        CALLS.labels(self.effect or "none", status).inc()

    def _about(self) -> dict[str, Any]:
        effect = self.effect or "none"
        return {"call": self.key, "tool": self.name, "arguments": self.arguments, "effect": effect}
