"""An agent's documents, kept as passages and searched with Postgres full text."""

import re
from collections.abc import Iterator, Sequence

from sqlalchemy import delete, func, insert, select

from rota.db import Row, Transaction
from rota.ids import new_id
from rota.problems import conflict, invalid, not_found
from rota.tables.agents_work import documents, passages
from rota.text import storable
from rota.tools.documents import Unreadable, text_of

MAX_DOCUMENTS = 500
NAME_CHARACTERS = 200
PASSAGE_CHARACTERS = 1500
QUERY_CHARACTERS = 500
# The longest stretch that ends a paragraph, else a line or sentence, else a word.
_PASSAGE = re.compile(
    "|".join(
        rf".{{{PASSAGE_CHARACTERS // 3},{PASSAGE_CHARACTERS}}}{end}"
        for end in (r"\Z", r"\n\n", r"(?:\n|\. )", r"\s")
    )
    + rf"|.{{1,{PASSAGE_CHARACTERS}}}",
    re.DOTALL,
)
# Any of the words finds a passage, and more of them rank it higher.
_SEARCH = """
SELECT d.name, p.text
FROM documents d JOIN passages p ON p.document_id = d.id,
     CAST(replace(plainto_tsquery('english', %(query)s)::text, ' & ', ' | ') AS tsquery) q
WHERE d.agent_id = %(agent_id)s AND p.words @@ q
ORDER BY ts_rank(p.words, q) DESC, d.id, p.position LIMIT %(limit)s
"""


async def read(content: bytes, charset: str | None = None) -> str:
    """An upload's text. It can take seconds, so call it before beginning a transaction."""
    try:
        return await text_of(content, charset)
    except Unreadable as error:
        raise invalid({"file": str(error)}) from None


async def add(tx: Transaction, account_id: str, agent_id: str, name: str, text: str) -> Row:
    """Keep a document, in place of any of the same name."""
    name = storable(name.strip())
    if not 0 < len(name) <= NAME_CHARACTERS:
        raise invalid({"name": f"A name has 1 to {NAME_CHARACTERS} characters."})
    await tx.execute(select(func.pg_advisory_xact_lock(func.hashtext(agent_id))))
    ours = documents.c.agent_id == agent_id
    await tx.execute(delete(documents).where(ours, documents.c.name == name))
    if await tx.value(select(func.count()).where(ours)) >= MAX_DOCUMENTS:
        raise conflict("limit_reached", f"An agent has at most {MAX_DOCUMENTS} documents.")
    fields = {"account_id": account_id, "agent_id": agent_id, "name": name, "characters": len(text)}
    [document] = await tx.rows(
        insert(documents).values(id=new_id("doc"), **fields).returning(documents)
    )
    for position, passage in enumerate(_passages(text)):
        tx.add(passages, document_id=document.id, position=position, text=passage)
    return document


async def remove(tx: Transaction, agent_id: str, document_id: str) -> None:
    named = (documents.c.agent_id == agent_id, documents.c.id == document_id)
    if not await tx.execute(delete(documents).where(*named)):
        raise not_found("document")


async def search(tx: Transaction, agent_id: str, query: str, limit: int = 6) -> Sequence[Row]:
    """The best passages, each with its document's `name` and its `text`."""
    words = storable(query[:QUERY_CHARACTERS])
    return await tx.rows(_SEARCH, agent_id=agent_id, query=words, limit=limit)


def _passages(text: str) -> Iterator[str]:
    return filter(None, (match[0].strip() for match in _PASSAGE.finditer(text)))
