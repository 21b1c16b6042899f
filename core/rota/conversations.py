"""Conversations: where results land, and where members chat with agents."""

from typing import Literal

from rota.db import Transaction
from rota.ids import new_id
from rota.tables import conversations, messages

_DIRECT = """
    INSERT INTO conversations (id, account_id, kind, member_id, agent_id)
    VALUES (%(id)s, %(account_id)s, 'direct', %(member_id)s, %(agent_id)s)
    ON CONFLICT (member_id, agent_id) WHERE kind = 'direct' DO UPDATE SET deleted_at = NULL
    RETURNING id
"""


async def direct(tx: Transaction, account_id: str, member_id: str, agent_id: str) -> str:
    """The ID of a member's one conversation with an agent."""
    parties = {"account_id": account_id, "member_id": member_id, "agent_id": agent_id}
    return str(await tx.value(_DIRECT, id=new_id("cnv"), **parties))


def for_routine(tx: Transaction, account_id: str, routine_id: str) -> str:
    """A new conversation for a routine. `follow_routine` then names it."""
    conversation_id = new_id("cnv")
    tx.add(
        conversations,
        id=conversation_id,
        account_id=account_id,
        kind="routine",
        routine_id=routine_id,
    )
    return conversation_id


async def follow_routine(
    tx: Transaction, conversation_id: str, name: str, member_id: str, agent_id: str
) -> None:
    await tx.flush()
    tx.change(
        conversations,
        conversation_id,
        name=f"Routine: {name}",
        member_id=member_id,
        agent_id=agent_id,
    )


def post(
    tx: Transaction,
    conversation_id: str,
    role: Literal["user", "assistant", "note"],
    text: str,
    *,
    author_id: str | None,
    run_id: str | None = None,
    routine_id: str | None = None,
) -> str:
    message_id = new_id("msg")
    tx.add(
        messages,
        id=message_id,
        conversation_id=conversation_id,
        role=role,
        text=text,
        author_id=author_id,
        run_id=run_id,
        routine_id=routine_id,
    )
    return message_id
