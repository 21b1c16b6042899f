"""The member on whose behalf something is asked, and what they may do."""

from dataclasses import dataclass
from typing import Self

from rota.db import Row, Transaction
from rota.limits import Limits
from rota.problems import forbidden

MEMBERS = """
    SELECT m.id, m.account_id, m.role, m.name, m.email, m.is_service, a.limits, a.last_used_at,
           coalesce(m.timezone, a.timezone) AS timezone
    FROM members m JOIN accounts a ON a.id = m.account_id WHERE m.removed_at IS NULL
"""


@dataclass(frozen=True, slots=True)
class Caller:
    id: str
    account_id: str
    role: str
    name: str
    email: str
    is_service: bool
    timezone: str  # The member's, else the account's.
    limits: Limits

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    def oversees(self, creator_id: str | None) -> bool:
        """Whether the caller may see the private parts of that member's routines."""
        return self.is_admin or self.id == creator_id

    def must_be_admin(self, to: str) -> None:
        if not self.is_admin:
            raise forbidden(f"Only an admin can {to}.")

    def must_not_be_viewer(self) -> None:
        if self.role == "viewer":
            raise forbidden("A viewer changes nothing. Ask an admin for the member role.")

    def may_use_connection(self, connection: Row) -> bool:
        """Being an admin does not open another member's inbox."""
        return bool(connection.shared or connection.created_by == self.id)

    def barred_from(self, agent: Row) -> str | None:
        """Why the caller may not use this agent, or None."""
        allowed = agent.config.get("members")
        if self.is_admin or allowed is None or self.id in allowed:
            return None
        return f'The agent "{agent.name}" is not open to you. An admin can change that.'

    @classmethod
    def of(cls, tx: Transaction, row: Row) -> Self:
        """From a row of `MEMBERS`."""
        who = (row.id, row.account_id, row.role, row.name, row.email, row.is_service)
        return cls(*who, row.timezone, tx.limits.of(row.limits))


async def acting_as(tx: Transaction, member_id: str) -> Caller | None:
    """None if the member has left."""
    row = await tx.row(f"{MEMBERS} AND m.id = %(id)s", id=member_id)
    return Caller.of(tx, row) if row else None
