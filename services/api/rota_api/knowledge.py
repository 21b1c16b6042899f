"""An agent's documents. Members see their names, and admins add and remove them."""

from datetime import datetime
from email.message import Message

from sqlalchemy import select
from starlette.requests import Request

from rota import knowledge, tables
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Transaction
from rota.problems import invalid
from rota.service import Service
from rota.tables.agents_work import documents
from rota_api.views import Asked, Page, Paging, View, paged

MAX_BYTES = 20 * 2**20


class Upload(Asked):
    name: str


class Document(View):
    id: str
    name: str
    characters: int
    created_at: datetime


async def add(
    service: Service, caller: Caller, agent_id: str, query: Upload, content: bytes, request: Request
) -> Document:
    """Upload a text or PDF document as the raw body. It replaces any of the same name."""
    async with service.db.begin() as tx:
        agent = await finding.find(tx, caller, tables.agents, agent_id)
    caller.must_be_admin("add knowledge")
    headers = Message()
    headers["Content-Type"] = request.headers.get("content-type", "")
    if headers.get_content_maintype() == "multipart":
        raise invalid({"file": "Send the file itself as the body, as curl --data-binary does."})
    text = await knowledge.read(content, headers.get_content_charset())
    async with service.db.begin() as tx:
        return Document.of(await knowledge.add(tx, caller.account_id, agent.id, query.name, text))


async def listed(tx: Transaction, caller: Caller, agent_id: str, query: Paging) -> Page[Document]:
    agent = await finding.find(tx, caller, tables.agents, agent_id)
    return await paged(tx, select(documents).filter_by(agent_id=agent.id), query, Document.of)


async def delete(tx: Transaction, caller: Caller, agent_id: str, document_id: str) -> None:
    agent = await finding.find(tx, caller, tables.agents, agent_id)
    caller.must_be_admin("remove knowledge")
    await knowledge.remove(tx, agent.id, document_id)
