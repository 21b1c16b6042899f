"""What an agent remembers for one member.

A memory made after reading outside content is `kept_for` one routine or conversation, so that
words planted in a page cannot reach the member's other work.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete

from rota.db import Row, Transaction
from rota.ids import new_id
from rota.problems import not_found
from rota.tables.agents_work import memories

# All of them go into every prompt.
MAX_MEMORIES = 200
TEXT_CHARACTERS = 1000

_VISIBLE = """
SELECT id, text, kept_for FROM memories
WHERE agent_id = %(agent_id)s AND member_id = %(member_id)s
  AND (kept_for IS NULL OR kept_for = %(place)s)
ORDER BY id
"""


@dataclass(frozen=True)
class Memory:
    """As one run sees it. `place` is the run's routine, or a chat's conversation."""

    account_id: str
    agent_id: str
    member_id: str
    place: str

    async def recall(self, tx: Transaction) -> Sequence[Row]:
        return await tx.rows(
            _VISIBLE, agent_id=self.agent_id, member_id=self.member_id, place=self.place
        )

    async def remember(self, tx: Transaction, text: str, run_id: str, confined: bool) -> bool:
        """Returns False if there is no room."""
        known = await self.recall(tx)
        if any(each.text == text and (confined or not each.kept_for) for each in known):
            return True
        if len(known) >= MAX_MEMORIES:
            return False
        tx.add(
            memories,
            id=new_id("mem"),
            account_id=self.account_id,
            agent_id=self.agent_id,
            member_id=self.member_id,
            kept_for=self.place if confined else None,
            text=text,
            run_id=run_id,
        )
        return True

    async def forget(self, tx: Transaction, id_or_text: str, confined: bool) -> bool:
        """Returns whether anything went. A confined run forgets only what is confined."""
        gone = [
            each.id
            for each in await self.recall(tx)
            if id_or_text in (each.id, each.text) and (each.kept_for or not confined)
        ]
        return bool(await tx.execute(delete(memories).where(memories.c.id.in_(gone))))


async def remove(tx: Transaction, agent_id: str, member_id: str, memory_id: str) -> None:
    theirs = (memories.c.agent_id == agent_id, memories.c.member_id == member_id)
    if not await tx.execute(delete(memories).where(*theirs, memories.c.id == memory_id)):
        raise not_found("memory")
