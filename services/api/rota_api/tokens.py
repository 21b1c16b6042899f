"""API tokens. A member manages their own; an admin, also those of service members."""

from datetime import datetime
from typing import Any

from sqlalchemy import Select, func, or_, select

from rota import accounts
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults
from rota.db import Row, Transaction
from rota.names import Name
from rota.problems import conflict, forbidden, not_found
from rota.tables import members as member_rows
from rota.tables import tokens
from rota_api import members
from rota_api.views import Asked, Instant, Page, Paging, View, matching, paged

MAX_TOKENS = 100


class TokenEdit(Asked):
    name: Name = "API token"
    expires_at: Instant | None = None


class NewToken(TokenEdit):
    member_id: str | None = None
    """For an admin: the service member whose token it is."""


class TokenQuery(Paging):
    member_id: str | None = None


class Token(View):
    id: str
    member_id: str
    name: str
    expires_at: datetime | None
    last_used_at: datetime | None
    created_at: datetime


class CreatedToken(Token):
    token: str


async def create(tx: Transaction, caller: Caller, body: Body) -> CreatedToken:
    """Make a token. It is shown only once."""
    faults = Faults(body)
    new = faults.read(NewToken)
    if new and new.expires_at and new.expires_at <= tx.now:
        faults.add("expires_at", "That time has already passed.")
    new = faults.settle(new)
    member = await members.find(tx, caller, new.member_id or caller.id)
    if member.id != caller.id and not (caller.is_admin and member.is_service):
        raise forbidden("People make their own tokens, and admins those of service members.")
    if await tx.value(select(func.count()).where(tokens.c.member_id == member.id)) >= MAX_TOKENS:
        raise conflict("limit_reached", f"A member has at most {MAX_TOKENS} tokens. Revoke one.")
    token_id, token = accounts.issue_token(tx, member, new.name, new.expires_at)
    return CreatedToken.of(await _find(tx, caller, token_id), token=token)


async def listed(tx: Transaction, caller: Caller, query: TokenQuery) -> Page[Token]:
    theirs = matching(_managed(caller), member_id=query.member_id or caller.id)
    return await paged(tx, theirs, query, Token.of)


async def read(tx: Transaction, caller: Caller, token_id: str) -> Token:
    return Token.of(await _find(tx, caller, token_id))


async def edit(tx: Transaction, caller: Caller, token_id: str, body: Body) -> Token:
    """An expiry can be brought forward. Putting it back would let a token renew itself."""
    token = await _find(tx, caller, token_id)
    faults = Faults(body)
    asked = faults.read(TokenEdit)
    is_moved = asked and token.expires_at and "expires_at" in body
    if is_moved and asked and (not asked.expires_at or asked.expires_at > token.expires_at):
        faults.add("expires_at", "An expiry can only be brought forward. Make a new token.")
    if columns := faults.settle(asked).model_dump(exclude_unset=True):
        tx.change(tokens, token.id, **columns)
    return await read(tx, caller, token_id)


async def delete(tx: Transaction, caller: Caller, token_id: str) -> None:
    token = await _find(tx, caller, token_id)
    await tx.execute(tokens.delete().where(tokens.c.id == token.id))


def _managed(caller: Caller) -> Select[Any]:
    whose = [tokens.c.member_id == caller.id]
    if caller.is_admin:
        whose.append((member_rows.c.account_id == caller.account_id) & member_rows.c.is_service)
    return select(tokens).join(member_rows).where(or_(*whose))


async def _find(tx: Transaction, caller: Caller, token_id: str) -> Row:
    token = await tx.row(_managed(caller).where(tokens.c.id == token_id))
    if token is None:
        raise not_found("token")
    return token
