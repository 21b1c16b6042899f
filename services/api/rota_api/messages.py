"""A conversation's messages, and chatting with an agent."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import StringConstraints
from pydantic_core import to_json
from sqlalchemy import Select, func, select

from rota import conversations as posting
from rota import tables, triggers
from rota.checks import finding
from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.db import Row, Transaction
from rota.problems import conflict, forbidden, invalid
from rota_api import conversations, runs
from rota_api.views import Asked, Page, Paging, View, paged, unpurged

MAX_UNANSWERED = 20
_messages = tables.messages.c
_UNANSWERED = "SELECT count(*) FROM runs WHERE queue_id = %(id)s AND status = 'queued'"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


class FollowUp(Asked):
    text: Text


class NewMessage(FollowUp):
    reply_to: str | None = None
    """A message that a run posted. The agent answers with that run's transcript in mind."""
    agent_id: str | None = None
    """In a channel: the agent that is to answer. With none, the message is only posted."""


class Message(View):
    id: str
    conversation_id: str
    role: Literal["user", "assistant", "note"]
    author_id: str | None
    author_name: str | None
    text: str
    run_id: str | None
    routine_id: str | None
    created_at: datetime


class SentMessage(Message):
    """`run_id` is the run that will answer it."""

    trigger_id: str | None


async def listed(
    tx: Transaction, caller: Caller, conversation_id: str, query: Paging
) -> Page[Message]:
    conversation = await conversations.find(tx, caller, conversation_id)
    return await paged(tx, _of(conversation.id), query, Message.of)


async def send(tx: Transaction, caller: Caller, conversation_id: str, body: Body) -> SentMessage:
    """Post a message. The agent's answer comes from a run of its own."""
    conversation = await conversations.find(tx, caller, conversation_id)
    caller.must_not_be_viewer()
    if conversation.kind != "channel" and conversation.member_id != caller.id:
        raise forbidden("Only the routine's creator can write in its conversation.")
    new = parsed(NewMessage, body)
    if new.agent_id and conversation.kind != "channel" and new.agent_id != conversation.agent_id:
        raise invalid({"agent_id": "Only in a channel can another agent be asked."})
    if new.reply_to is None:
        return await _post(tx, caller, conversation.id, new, conversation.agent_id or new.agent_id)
    post = await tx.row(_of(conversation.id).where(_messages.id == new.reply_to))
    if not post or not post.run_id:
        raise invalid({"reply_to": "No run posted such a message in this conversation."})
    run = await _continuable(tx, caller, post.run_id)
    return await _post(tx, caller, conversation.id, new, run.agent_id, run)


async def continue_run(tx: Transaction, caller: Caller, run_id: str, body: Body) -> SentMessage:
    """Ask about a finished run. The answer comes in the caller's conversation with its agent."""
    run = await _continuable(tx, caller, run_id)
    asked = parsed(FollowUp, body)
    direct = await posting.direct(tx, caller.account_id, caller.id, run.agent_id)
    return await _post(tx, caller, direct, asked, run.agent_id, run)


async def _continuable(tx: Transaction, caller: Caller, run_id: str) -> Row:
    run = await runs.find(tx, caller, run_id)
    if run.owner_id != caller.id:
        raise forbidden("Only the member whose run it is can continue it.")
    caller.must_not_be_viewer()
    if not run.finished_at:
        raise conflict("not_finished", "The run has not finished yet.")
    return run


async def _post(
    tx: Transaction,
    caller: Caller,
    conversation_id: str,
    new: FollowUp,
    agent_id: str | None,
    continues: Row | None = None,
) -> SentMessage:
    message_id = posting.post(tx, conversation_id, "user", new.text, author_id=caller.id)
    trigger_id = run_id = None
    if agent_id:
        await _check_can_answer(tx, caller, conversation_id, agent_id)
        trigger_id, run_id = triggers.start(
            tx,
            "chat",
            account_id=caller.account_id,
            routine_id=None,
            queue_id=conversation_id,
            agent_id=agent_id,
            member_id=caller.id,
            conversation_id=conversation_id,
            input=to_json({"text": new.text, "message_id": message_id}),
            options={"continues": continues.id} if continues else None,
        )
    row = await tx.row(_of(conversation_id).where(_messages.id == message_id))
    return SentMessage.of(row, run_id=run_id, trigger_id=trigger_id)


async def _check_can_answer(
    tx: Transaction, caller: Caller, conversation_id: str, agent_id: str
) -> None:
    agent = await finding.one(tx, caller, tables.agents, agent_id)
    if not agent:
        raise conflict("agent_removed", "There is no such agent any more.")
    if why := caller.barred_from(agent):
        raise forbidden(why)
    if await tx.value(_UNANSWERED, id=conversation_id) >= MAX_UNANSWERED:
        raise conflict("limit_reached", f"{MAX_UNANSWERED} messages already wait for an answer.")


def _of(conversation_id: str) -> Select[Any]:
    members, agents = tables.members, tables.agents
    return (
        select(tables.messages, func.coalesce(members.c.name, agents.c.name).label("author_name"))
        .outerjoin(members, members.c.id == _messages.author_id)
        .outerjoin(agents, agents.c.id == _messages.author_id)
        .where(_messages.conversation_id == conversation_id, unpurged(_messages.routine_id))
    )
