"""A run's journal and files, as a person reads them.

Each entry has `position`, `kind`, `at` and `text`, and by its kind:

| kind     | is                                   | has also                                      |
|----------|--------------------------------------|-----------------------------------------------|
| prompt   | the user message                     | system                                        |
| reply    | a model's reply                      | calls [{tool, arguments}], tokens, cost_usd   |
| asked    | the run began to wait for a person   | tool, approval_id                             |
| intent   | a write is about to be sent          | tool, arguments, approval_id or grant_id      |
| result   | how a call ended                     | tool, arguments, effect, status, recording    |
| summary  | earlier messages were compacted      |                                               |
| watched  | `only_if_changed` fetched its URL    | digest                                        |
| outside  | the run first read outside content   |                                               |
| echo     | the `echo` model's result            |                                               |
"""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic_core import from_json
from sqlalchemy import func, select

from rota import problems
from rota.db import Row, Transaction
from rota.tables import journal
from rota.tables.agents_work import files

# Of a result. `deferred` waits in Approvals, and `dry` was recorded but not made.
CallStatus = Literal["done", "failed", "denied", "deferred", "dry", "unconfirmed"]

# What only the runner reads: a reply in its provider's form.
_PRIVATE = ("message",)


async def read(tx: Transaction, run_id: str, after: int = -1) -> list[dict[str, Any]]:
    """Oldest first. Pass the last position seen as `after` to follow a run."""
    query = select(journal).where(journal.c.run_id == run_id, journal.c.position > after)
    return [
        {"position": row.position, "kind": row.kind, "at": row.created_at, "text": ""}
        | {key: value for key, value in from_json(row.data).items() if key not in _PRIVATE}
        for row in await tx.rows(query.order_by(journal.c.position))
    ]


async def files_of(tx: Transaction, run_id: str) -> Sequence[Row]:
    """Each with its `name`, `size` and `created_at`."""
    size = func.length(files.c.content).label("size")
    query = select(files.c.name, size, files.c.created_at).where(files.c.run_id == run_id)
    return await tx.rows(query.order_by(files.c.name))


async def file(tx: Transaction, run_id: str, name: str) -> bytes:
    """A model wrote it, so serve it only as a download."""
    content = await tx.value(select(files.c.content).filter_by(run_id=run_id, name=name))
    if content is None:
        raise problems.not_found("file")
    return bytes(content)
