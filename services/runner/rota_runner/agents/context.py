"""What a run reads before its own prompt: its routine's last runs, or its chat."""

from dataclasses import dataclass, field

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
)
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from rota import connections, tables
from rota.connections import Connection
from rota.db import Row, Transaction
from rota.runs import journal
from rota.tables.agents_work import contexts
from rota.tools.results import shortened
from rota_runner.agents.attempt import Attempt, Halt
from rota_runner.agents.briefing import not_allowed
from rota_runner.agents.messages import messages_of
from rota_runner.agents.prompts import marked
from rota_runner.agents.record import steps_in

CHAT_MESSAGES = 30
MESSAGE_CHARACTERS = 8000

# A later message of the member's gets its own run. A run with no prompt relayed words that no model
# wrote: an input, an endpoint's answer or an approved call's.
_CHAT = """
    SELECT m.role, m.text, m.author_id, m.routine_id, author.name AS author,
           EXISTS (SELECT FROM journal WHERE run_id = m.run_id AND kind = 'outside') AS is_tainted,
           EXISTS (SELECT FROM journal WHERE run_id = m.run_id AND kind = 'prompt') AS is_models
    FROM messages m LEFT JOIN members author ON author.id = m.author_id
    WHERE m.conversation_id = %(id)s AND m.created_at <= %(until)s
      AND (m.role <> 'user' OR m.id < %(message_id)s)
    ORDER BY m.id DESC LIMIT %(most)s
"""
_PROPOSALS = """
    SELECT message, status FROM approvals
    WHERE conversation_id = %(id)s AND kind = 'proposal' ORDER BY id DESC LIMIT 5
"""
_SOURCES = """
    SELECT r.id AS routine_id, c.config FROM routines r JOIN agents a ON a.id = r.agent_id
    JOIN connections c
      ON c.account_id = r.account_id AND (c.id = r.inbox_id OR a.config->'tools' ? c.id)
    WHERE r.id = ANY(%(ids)s)
"""


@dataclass
class Context:
    messages: list[ModelMessage] = field(default_factory=list)
    has_outside_content: bool = False
    notes: list[str] = field(default_factory=list)


def continues(attempt: Attempt) -> bool:
    routine = attempt.routine
    return routine is not None and (routine.context == "continue" or routine.start.kind == "loop")


async def load(tx: Transaction, attempt: Attempt) -> Context:
    run = attempt.run
    if attempt.routine is None:
        return await _chat(tx, attempt)
    # The context that a replayed run had is gone, and today's would tell it the future.
    if not continues(attempt) or "replays" in run.options:
        return Context()
    kept = await tx.row(select(contexts).filter_by(routine_id=run.routine_id))
    if kept is None:
        return Context()
    return Context(ModelMessagesTypeAdapter.validate_json(kept.messages), kept.has_outside_content)


async def keep(attempt: Attempt, context: Context) -> None:
    """Leave this run's messages for the routine's next run."""
    run, record = attempt.run, attempt.record
    if not continues(attempt) or run.dry_run or not record.last("reply"):
        return
    messages = ModelMessagesTypeAdapter.dump_json(messages_of(record.steps, context.messages))
    kept = {"run_id": run.id, "messages": messages, "has_outside_content": record.has_read_outside}
    statement = insert(contexts).values(routine_id=run.routine_id, **kept)
    # A run that crashed just after this has loaded its own messages, and must not add them again.
    is_new = contexts.c.run_id != run.id
    async with attempt.journal.begin() as tx:
        await tx.execute(
            statement.on_conflict_do_update(contexts.primary_key, set_=kept, where=is_new)
        )


async def _chat(tx: Transaction, attempt: Attempt) -> Context:
    run, context = attempt.run, Context()
    where = {"id": run.conversation_id, "until": run.started_at, "most": CHAT_MESSAGES}
    earlier = await tx.rows(_CHAT, **where, message_id=attempt.said.get("message_id", ""))
    continued = None
    if run_id := run.options.get("continues"):
        continued = await tx.row(
            select(tables.runs).filter_by(id=run_id, account_id=run.account_id)
        )
    routine_ids = {each.routine_id for each in (*earlier, continued) if each and each.routine_id}
    hidden = await _hidden_from(tx, run.model, routine_ids)
    if continued:
        if continued.routine_id in hidden:
            raise Halt(not_allowed(hidden[continued.routine_id], run.model))
        context.messages = messages_of(steps_in(await journal.read(tx, continued.id)))
        context.has_outside_content = True
        ended = f"{continued.status}. {continued.message or ''}".strip()
        context.notes.append(f"The member asks about the run above, which ended as: {ended}")
    for message in reversed(earlier):
        if message.routine_id not in hidden:
            _add(context, attempt, message)
    if context.messages and isinstance(context.messages[0], ModelResponse):
        context.messages.insert(0, ModelRequest.user_text_prompt("(The conversation so far.)"))
    for proposal in await tx.rows(_PROPOSALS, id=run.conversation_id):
        context.notes.append(f"Earlier, {proposal.message} That proposal is {proposal.status}.")
    return context


def _add(context: Context, attempt: Attempt, message: Row) -> None:
    run, text = attempt.run, shortened(message.text, MESSAGE_CHARACTERS)
    if message.role == "user" and message.author_id == run.member_id:
        attempt.also_trusted.append(text)
        context.messages.append(ModelRequest.user_text_prompt(text))
    elif message.role == "assistant" and message.author_id == run.agent_id and message.is_models:
        context.has_outside_content |= message.is_tainted
        context.messages.append(ModelResponse([TextPart(text)]))
    else:
        context.has_outside_content |= message.role != "note" or message.is_tainted
        who = f"{message.author} wrote" if message.author else "Posted here"
        context.messages.append(ModelRequest.user_text_prompt(marked(f"{who}: {text}", "chat")))


async def _hidden_from(tx: Transaction, model: str, routine_ids: set[str]) -> dict[str, Connection]:
    """Those routines whose results draw on a connection that this model may not see."""
    rows = await tx.rows(_SOURCES, ids=list(routine_ids)) if routine_ids else []
    opened = [(row.routine_id, connections.opened(tx.secrets, row)) for row in rows]
    return {routine_id: each for routine_id, each in opened if each.blocks(model)}
