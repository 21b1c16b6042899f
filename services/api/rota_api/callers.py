"""Who is asking: a member, known by a token or a console session, or else the operator."""

import hmac
from dataclasses import dataclass
from datetime import datetime, timedelta

from rota.db import Row, Transaction
from rota.limits import Limits
from rota.problems import Problem, forbidden
from rota.secrets import hashed
from rota.settings import Settings

_MEMBER = """
    SELECT m.id, m.account_id, m.role, m.name, m.email, m.is_service, a.limits, a.last_used_at,
           coalesce(m.timezone, a.timezone) AS timezone {more}
    FROM members m JOIN accounts a ON a.id = m.account_id {join}
    WHERE m.removed_at IS NULL AND {condition}
"""
_BY_ID = _MEMBER.format(more="", join="", condition="m.id = %(id)s")
_BY_TOKEN = _MEMBER.format(
    more=", t.id AS token_id, t.last_used_at AS token_used_at",
    join="JOIN tokens t ON t.member_id = m.id",
    condition="t.hash = %(hash)s AND (t.expires_at IS NULL OR t.expires_at > now())",
)
_NOTE_USE = """
    UPDATE {table} SET last_used_at = now()
    WHERE id = (SELECT id FROM {table} WHERE id = %(id)s FOR NO KEY UPDATE SKIP LOCKED)
"""
# Use is noted no more often than this, so that nearly every read writes nothing.
_NOTED_EVERY = timedelta(minutes=1)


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


async def of_token(tx: Transaction, token: str) -> Caller:
    row = await tx.row(_BY_TOKEN, hash=hashed(token))
    if row is None:
        if is_operator(tx.settings, token):
            raise forbidden("The operator's token manages accounts. This needs a member's token.")
        raise unauthenticated()
    if _is_older(row.token_used_at, tx.now - _NOTED_EVERY):
        await tx.execute(_NOTE_USE.format(table="tokens"), id=row.token_id)
    return await _admitted(tx, row)


async def of_member(tx: Transaction, member_id: str) -> Caller:
    row = await tx.row(_BY_ID, id=member_id)
    if row is None:
        raise unauthenticated()
    return await _admitted(tx, row)


def is_operator(settings: Settings, token: str) -> bool:
    known = (hashed(each.get_secret_value()) for each in settings.operator_token)
    return any(hmac.compare_digest(each, hashed(token)) for each in known)


def unauthenticated() -> Problem:
    detail = "Send a token that has not expired or been revoked, as Authorization: Bearer TOKEN."
    return Problem(401, "unauthenticated", detail)


async def _admitted(tx: Transaction, row: Row) -> Caller:
    limits = tx.limits.of(row.limits)
    period = min(_NOTED_EVERY, timedelta(days=(limits.idle_days or 1) / 100))
    if _is_older(row.last_used_at, tx.now - period):
        await tx.execute(_NOTE_USE.format(table="accounts"), id=row.account_id)
    return Caller(
        row.id, row.account_id, row.role, row.name, row.email, row.is_service, row.timezone, limits
    )


def _is_older(moment: datetime | None, bound: datetime) -> bool:
    return moment is None or moment < bound
