"""An endpoint agent's run: one signed POST to the member's service, and its answer."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
import orjson
from pydantic import ValidationError
from sqlalchemy import select

from rota import callbacks, tables, tracing
from rota.callbacks import EndpointAnswer
from rota.egress import ResponseTooLarge
from rota.egress.signing import signed_headers
from rota.runs import Ending, Usage
from rota.tables.agents_work import callbacks as callbacks_table
from rota.tools import InDoubt, NotSent
from rota.tools.http import check_answered, send
from rota_runner.agents import called_back, endings
from rota_runner.agents.attempt import Attempt, Halt, attempted
from rota_runner.agents.briefing import Briefing, brief
from rota_runner.agents.sending import RETRY_PAUSES, undisturbed
from rota_runner.agents.waits import card, standing, wait_for
from rota_runner.journal import patiently
from rota_runner.work import Waiting, Work

_KEY = "endpoint"
_MAY_HAVE_RUN = "It may have done the work. Check, then approve to send the run again, or deny."


async def perform(work: Work) -> Ending | Waiting:
    if work.run.dry_run:
        return _failed("An endpoint agent cannot be dry-run.")
    return await attempted(work, _go)


async def _go(attempt: Attempt) -> Ending:
    answer = await _answer(attempt)
    result = answer.result or ""
    if not attempt.record.last("reply"):
        usage = Usage(cost_usd=answer.cost_usd)
        attempt.record.note("reply", usage, text=result, calls=[], cost_usd=answer.cost_usd)
    ending = endings.reported(attempt, answer.outcome, result, result)
    if ending.status == "succeeded" and attempt.routine and attempt.routine.expect.tools:
        message = "Rota cannot see an endpoint agent's tool calls. Remove expect.tools."
        return Ending("failed", "expectation_unmet", message, ending.result)
    return ending


async def _answer(attempt: Attempt) -> EndpointAnswer:
    """Posts the run, unless the journal says that this was done. Raises Halt."""
    last, decided = await standing(attempt, _KEY)
    if last and (answer := await _called_back(attempt)):
        return answer
    if not attempt.record.last("result"):
        assert attempt.run.plan.agent.endpoint
        if decided and decided.status != "approved":
            message = "The endpoint never answered, and a person chose not to send the run again."
            raise Halt(Ending("failed", "interrupted", message))
        if last and not decided and not attempt.run.plan.agent.endpoint.idempotent:
            raise _in_doubt(attempt, "The call of the endpoint was cut off.")
        try:
            await undisturbed(_post(attempt))
        except (InDoubt, TimeoutError) as doubt:
            # It may have called back while its answer to the POST was still awaited.
            if answer := await _called_back(attempt):
                return answer
            if isinstance(doubt, TimeoutError):
                raise
            raise _in_doubt(attempt, str(doubt)) from None
    [result] = attempt.record.all("result")
    return EndpointAnswer(**result["answer"]) if "answer" in result else await _callback(attempt)


async def _post(attempt: Attempt) -> None:
    run, endpoint = attempt.run, attempt.run.plan.agent.endpoint
    assert endpoint
    async with attempt.service.db.begin() as tx:
        briefing = await brief(tx, attempt)
        sealed = await tx.value(select(tables.agents.c.endpoint_secret).filter_by(id=run.agent_id))
    if sealed is None:
        raise Halt(_failed("The agent no longer has an endpoint secret."))
    secret, body = tx.secrets.open(sealed), _body(attempt, briefing)
    about: dict[str, Any] = {"call": _KEY, "tool": _KEY, "arguments": {}, "effect": "write"}
    attempt.check_time()
    attempt.record.note("intent", **about)
    await attempt.journal.save()
    response = await _send(attempt, endpoint.url, body, secret, endpoint.idempotent)
    if response.status_code == 202:
        attempt.record.note("result", **about, status="done", text="Accepted. It will call back.")
        await attempt.journal.save()
        return
    if not response.is_success:
        raise Halt(_failed(f"The endpoint answered HTTP {response.status_code}. Check its logs."))
    try:
        answer = EndpointAnswer.model_validate_json(response.content.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{part}: " for part in fault["loc"])
        message = (
            f'The endpoint must answer with JSON like {{"result": "..."}}. {where}{fault["msg"]}.'
        )
        raise Halt(_failed(message)) from None
    attempt.record.note(
        "result", **about, status="done", text="Answered.", answer=answer.model_dump()
    )


async def _send(
    attempt: Attempt, url: str, body: bytes, secret: str, idempotent: bool
) -> httpx.Response:
    client, run_id, pauses = attempt.kit.endpoints, attempt.run.id, list(RETRY_PAUSES)
    while True:
        headers = signed_headers(secret, run_id, body) | {"Rota-Hops": str(attempt.hops)}
        try:
            with tracing.span("endpoint"):
                headers |= {"traceparent": parent} if (parent := tracing.current()) else {}
                request = client.build_request("POST", url, headers=headers, content=body)
                async with asyncio.timeout(max(attempt.seconds_left, 1)):
                    response = await send(client, request, "The endpoint")
            check_answered(response, "The endpoint")
            return response
        except ResponseTooLarge as error:
            raise Halt(_failed(f"The endpoint answered, but too much. {error}")) from None
        except TimeoutError:
            if idempotent:
                raise
            raise InDoubt("The endpoint had not answered when time ran out.") from None
        except (NotSent, InDoubt) as trouble:
            if isinstance(trouble, InDoubt) and not idempotent:
                raise
            if not idempotent or not pauses or pauses[0] >= attempt.seconds_left:
                raise Halt(_failed(str(trouble))) from None
        await asyncio.sleep(pauses.pop(0))
        await attempt.journal.save()


def _body(attempt: Attempt, briefing: Briefing) -> bytes:
    run, service, last = attempt.run, attempt.service, briefing.last_run
    triggers = [
        each._asdict()
        | {"routine_id": run.routine_id, "run_id": run.id, "verdict": "accepted"}
        | {"key": each.key or None, "input": each.input and orjson.Fragment(each.input)}
        for each in run.triggers
    ]
    shown = ("id", "status", "reason", "message", "result", "finished_at")
    body = {
        "run_id": run.id,
        "routine": attempt.routine and {"id": run.routine_id, "name": attempt.routine.name},
        "instruction": attempt.instruction,
        "skill": run.plan.skill and run.plan.skill.model_dump(include={"name", "instructions"}),
        "triggers": triggers,
        "last_run": last and {name: getattr(last, name) for name in shown},
        "deadline": datetime.now(UTC) + timedelta(seconds=attempt.seconds_left),
        "callback_url": callbacks.url_for(service.settings.public_url, service.db.secrets, run.id),
    }
    return orjson.dumps(body, option=orjson.OPT_UTC_Z)


async def _callback(attempt: Attempt) -> EndpointAnswer:
    with called_back.awaited(attempt.run.id) as has_come:
        if answer := await _called_back(attempt):
            return answer
        with suppress(TimeoutError):
            async with asyncio.timeout(attempt.seconds_left):
                await has_come.wait()
    if answer := await _called_back(attempt):
        return answer
    message = "The endpoint took the run but did not call back in time. Check its logs."
    raise Halt(Ending("failed", "timed_out", message))


async def _called_back(attempt: Attempt) -> EndpointAnswer | None:
    query = select(callbacks_table.c.answer).filter_by(run_id=attempt.run.id)
    row = await patiently(lambda: attempt.service.db.row(query))
    return EndpointAnswer(**row.answer) if row else None


def _in_doubt(attempt: Attempt, cause: str) -> Halt:
    request = card("unconfirmed", f"{cause} {_MAY_HAVE_RUN}", tool=_KEY, effect="write")
    return wait_for(attempt, _KEY, request)


def _failed(message: str) -> Ending:
    return Ending("failed", "endpoint_error", message)
