"""An endpoint agent's answer, and the URL at which it can give one later."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from rota import approvals, problems, runs, tables
from rota.db import Transaction
from rota.secrets import Secrets, WrongKey
from rota.tables.agents_work import callbacks
from rota_contracts import Data, WorkReady

ANSWER_BYTES = 2**20
# Keeps any other sealed text from serving as a token.
_PURPOSE = "callback:"


class EndpointAnswer(BaseModel):
    """Other fields are ignored, so that a service can answer with what it has."""

    result: str | None = None
    outcome: Literal["succeeded", "nothing_to_report", "failed", "done"] | None = None
    cost_usd: Annotated[float, Field(ge=0, le=1_000_000)] | None = None


def url_for(public_url: str, secrets: Secrets, run_id: str) -> str:
    return f"{public_url}/v1/callbacks/{secrets.seal(_PURPOSE + run_id).rstrip('=')}"


async def answer(tx: Transaction, token: str, given: EndpointAnswer) -> str:
    """Keep the answer for the run's runner, and return the run's ID. The first answer stands."""
    try:
        opened = tx.secrets.open(token + "=" * (-len(token) % 4))
    except WrongKey, ValueError:
        opened = ""
    run_id = opened.removeprefix(_PURPOSE) if opened.startswith(_PURPOSE) else ""
    query = select(tables.runs.c.status, tables.runs.c.account_id).filter_by(id=run_id)
    if (run := await tx.row(query.with_for_update())) is None:
        raise problems.not_found("callback")
    if run.status in runs.UNFINISHED:
        statement = insert(callbacks).values(run_id=run_id, answer=given.model_dump())
        await tx.execute(statement.on_conflict_do_nothing())
        # It was waiting for a person to say whether the endpoint ever got the run. It did.
        if await runs.go_on(tx, run_id):
            await approvals.cancel(tx, run_id=run_id)
        else:
            tx.announce(WorkReady, Data(account_id=run.account_id))
    elif not await tx.row(select(callbacks.c.run_id).filter_by(run_id=run_id)):
        raise problems.conflict("run_finished", f"The run has already ended as {run.status}.")
    return run_id
