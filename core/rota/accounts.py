"""Accounts, their members and their tokens."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic_core import to_json
from sqlalchemy import insert, select

from rota import agents, tables
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.limits import Limits
from rota.secrets import hashed, new_token

Role = Literal["admin", "member", "viewer"]


class NewAccount(NamedTuple):
    account: Row
    owner: Row
    token: str


class Bootstrapped(NamedTuple):
    admin: Row
    token: str | None  # Only when the account is new.


async def create(
    tx: Transaction,
    name: str,
    owner_email: str,
    timezone: str,
    limits: dict[str, Any],
    token: str | None = None,
) -> NewAccount:
    values = {"id": new_id("acc"), "name": name, "timezone": timezone}
    statement = insert(tables.accounts).values(**values, limits=to_json(limits).decode())
    account = await tx.row(statement.returning(tables.accounts))
    assert account
    tx.add(tables.slots, account_id=account.id)
    owner = await add_member(tx, account.id, owner_email, "admin")
    return NewAccount(account, owner, issue_token(tx, owner, "First token", token=token)[1])


async def add_member(
    tx: Transaction, account_id: str, email: str, role: Role, name: str | None = None, **more: Any
) -> Row:
    values = {"id": new_id("mem"), "account_id": account_id, "email": email.lower(), "role": role}
    statement = insert(tables.members).values(
        **values, name=name or email.partition("@")[0], **more
    )
    return await tx.row(statement.returning(tables.members))


def issue_token(
    tx: Transaction,
    member: Row,
    name: str,
    expires_at: datetime | None = None,
    token: str | None = None,
) -> tuple[str, str]:
    """The token's ID, and the token itself, which is not stored."""
    token_id, token = new_id("tok"), token or new_token("rota_")
    tx.add(
        tables.tokens,
        id=token_id,
        account_id=member.account_id,
        member_id=member.id,
        name=name,
        hash=hashed(token),
        expires_at=expires_at,
    )
    return token_id, token


async def limits_of(tx: Transaction, account_id: str) -> Limits:
    query = "SELECT limits FROM accounts WHERE id = %(id)s"
    return tx.limits.of(await tx.value(query, id=account_id))


async def bootstrap(
    tx: Transaction, *, name: str, email: str, timezone: str, token: str | None = None
) -> Bootstrapped:
    """Make the first account, with an agent on the default model, unless there is one.

    A given `token` becomes a token of that account's first admin, if it is not one yet.
    """
    await tx.execute("SELECT pg_advisory_xact_lock(hashtext('rota.bootstrap'))")
    members, made_token = tables.members.c, None
    admins = select(tables.members).where(members.role == "admin", members.removed_at.is_(None))
    admin = await tx.row(admins.order_by(members.account_id, members.id).limit(1))
    if admin is None:
        _, admin, made_token = await create(
            tx, name, email, timezone, {"operator_models": True}, token
        )
        # With no model of its own, it follows the default when a key is set later.
        agent = agents.AgentConfig(name="Assistant", role="General assistant", routine_tools=True)
        await agents.create(tx, admin.account_id, agent, by=admin.id)
    elif token:
        known = select(tables.tokens.c.id).where(tables.tokens.c.hash == hashed(token))
        if not await tx.row(known):
            issue_token(tx, admin, "First token", token=token)
    return Bootstrapped(admin, made_token)
