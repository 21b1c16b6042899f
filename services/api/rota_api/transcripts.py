"""What a run did, step by step, and the files that it wrote."""

from datetime import datetime
from typing import Annotated
from urllib.parse import quote

from pydantic import ConfigDict, Field
from starlette.responses import Response

from rota import transcripts
from rota.checks.caller import Caller
from rota.db import Transaction
from rota_api import runs
from rota_api.views import Page, Paging, View, page


class Step(View):
    """Also holds the fields of its kind."""

    model_config = ConfigDict(extra="allow")

    position: int
    kind: str
    at: datetime
    text: str


class StepQuery(Paging):
    limit: Annotated[int, Field(ge=1, le=200)] = 200
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,9}$")] | None = None
    """The position of the last step that was seen."""


class File(View):
    name: str
    size: int
    created_at: datetime


async def read(tx: Transaction, caller: Caller, run_id: str, query: StepQuery) -> Page[Step]:
    """A run's steps. Unlike other lists, it is oldest first."""
    run = await runs.readable(tx, caller, run_id)
    entries = await transcripts.read(tx, run.id, int(query.cursor or -1))
    steps = [Step.model_construct(**entry) for entry in entries[: query.limit]]
    return page(steps, str(steps[-1].position) if len(entries) > query.limit else None)


async def files(tx: Transaction, caller: Caller, run_id: str) -> Page[File]:
    run = await runs.readable(tx, caller, run_id)
    return page([File.of(row) for row in await transcripts.files_of(tx, run.id)])


async def download(tx: Transaction, caller: Caller, run_id: str, name: str) -> Response:
    """A model wrote it, so no browser is allowed to open it as a page."""
    run = await runs.readable(tx, caller, run_id)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox",
    }
    content = await transcripts.file(tx, run.id, name)
    return Response(content, headers=headers, media_type="application/octet-stream")
