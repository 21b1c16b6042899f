"""Conversations. A direct one is its member's alone, and a channel is everyone's."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Boolean, Select, literal_column, or_

from rota import conversations, queues, tables
from rota.checks import finding, room
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults, parsed
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.names import Name, folded
from rota.problems import conflict, forbidden, not_found
from rota_api.views import Asked, Page, Paging, View, matching, paged, unpurged

MAX_CHANNELS = 500
_table = tables.conversations
_IS_BUSY = literal_column(
    """(
    EXISTS (SELECT FROM runs WHERE account_id = conversations.account_id
                               AND queue_id = conversations.id AND status = 'running' OFFSET 0)
    OR EXISTS (SELECT FROM runs WHERE queue_id = conversations.id AND status = 'queued' OFFSET 0)
)""",
    Boolean,
).label("is_busy")
Kind = Literal["direct", "routine", "channel"]


class NewConversation(Asked):
    kind: Literal["direct", "channel"]
    agent_id: str | None = None
    name: Name | None = None


class ChannelEdit(Asked):
    name: Name


class ConversationQuery(Paging):
    kind: Kind | None = None


class Conversation(View):
    id: str
    kind: Kind
    name: str | None
    """A direct conversation has its agent's."""
    member_id: str | None
    agent_id: str | None
    routine_id: str | None
    is_busy: bool
    """An agent is answering a message, or has yet to."""
    created_at: datetime


async def create(tx: Transaction, caller: Caller, body: Body) -> Conversation:
    """Make a channel, or open the caller's one direct conversation with an agent."""
    caller.must_not_be_viewer()
    faults = Faults(body)
    new, kind = faults.read(NewConversation), faults.sound("kind")
    needed, unwanted = ("agent_id", "name") if kind == "direct" else ("name", "agent_id")
    if kind and body.get(needed) is None:
        faults.add(needed, "This is required.")
    if kind and body.get(unwanted) is not None:
        faults.add(unwanted, f"A conversation of kind {kind} has none.")
    if (agent_id := faults.sound("agent_id")) is not None:
        agent = await finding.one(tx, caller, tables.agents, agent_id)
        if not agent:
            faults.add("agent_id", "There is no such agent.")
        elif why := caller.barred_from(agent):
            raise forbidden(why)
    new = faults.settle(new)
    if new.agent_id:
        made = await conversations.direct(tx, caller.account_id, caller.id, new.agent_id)
    else:
        made = new_id("cnv")
        await _claim_name(tx, caller, str(new.name), made)
        tx.add(_table, id=made, account_id=caller.account_id, kind="channel", name=new.name)
    return await read(tx, caller, made)


async def listed(tx: Transaction, caller: Caller, query: ConversationQuery) -> Page[Conversation]:
    return await paged(tx, matching(_visible(caller), kind=query.kind), query, _view)


async def read(tx: Transaction, caller: Caller, conversation_id: str) -> Conversation:
    return _view(await find(tx, caller, conversation_id))


async def edit(tx: Transaction, caller: Caller, conversation_id: str, body: Body) -> Conversation:
    """Rename a channel."""
    channel = await _managed(tx, caller, conversation_id)
    name = parsed(ChannelEdit, body).name
    await _claim_name(tx, caller, name, channel.id)
    tx.change(_table, channel.id, name=name)
    return await read(tx, caller, conversation_id)


async def delete(tx: Transaction, caller: Caller, conversation_id: str) -> None:
    """Delete a channel. Routines that post there skip their runs until they are given another."""
    channel = await _managed(tx, caller, conversation_id)
    tx.change(_table, channel.id, deleted_at=tx.now)
    await queues.wake_account(tx, caller.account_id)


async def find(tx: Transaction, caller: Caller, conversation_id: str) -> Row:
    row = await tx.row(_visible(caller).where(_table.c.id == conversation_id))
    if row is None:
        raise not_found("conversation")
    return row


def _visible(caller: Caller) -> Select[Any]:
    kinds = ("channel", "routine") if caller.is_admin else ("channel",)
    return (
        finding.live(_table, caller)
        .add_columns(tables.agents.c.name.label("agent_name"), _IS_BUSY)
        .outerjoin(tables.agents, tables.agents.c.id == _table.c.agent_id)
        .where(or_(_table.c.kind.in_(kinds), _table.c.member_id == caller.id))
        .where(unpurged(_table.c.routine_id))
    )


async def _managed(tx: Transaction, caller: Caller, conversation_id: str) -> Row:
    row = await find(tx, caller, conversation_id)
    if row.kind != "channel":
        raise conflict("not_a_channel", "Only a channel is renamed or deleted.")
    caller.must_be_admin("rename or delete a channel")
    return row


async def _claim_name(tx: Transaction, caller: Caller, name: str, channel_id: str) -> None:
    await room.take_turn(tx, caller)
    others = finding.live(_table, caller).where(
        _table.c.kind == "channel", _table.c.id != channel_id
    )
    names = [folded(row.name) for row in await tx.rows(others)]
    if folded(name) in names:
        raise conflict("name_taken", f'Another channel is named "{name}".')
    if len(names) >= MAX_CHANNELS:
        raise conflict("limit_reached", f"An account has at most {MAX_CHANNELS} channels.")


def _view(row: Row) -> Conversation:
    return Conversation.of(row, name=row.name or row.agent_name)
