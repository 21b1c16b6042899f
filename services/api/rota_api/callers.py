"""Who is asking: a member, known by a token or a console session, or else the operator."""

import hmac
from datetime import timedelta

from starlette.requests import Request

from rota.checks.caller import MEMBERS, Caller
from rota.db import Row, Transaction
from rota.problems import Problem, forbidden
from rota.secrets import hashed
from rota.settings import Settings
from rota_api.console import cookies
from rota_api.http import rates

_BY_ID = f"{MEMBERS} AND m.id = %(id)s"
_BY_TOKEN = f"""
    SELECT member.*, t.id AS token_id, t.last_used_at AS token_used_at
    FROM tokens t, LATERAL ({MEMBERS} AND m.id = t.member_id) member
    WHERE t.hash = %(hash)s AND (t.expires_at IS NULL OR t.expires_at > now())
"""
_BY_SESSION = f"""
    {MEMBERS} AND NOT m.is_service
    AND m.id = (SELECT member_id FROM sessions WHERE hash = %(hash)s AND expires_at > now())
"""
_NOTE_USE = """
    UPDATE {table} SET last_used_at = now()
    WHERE id = (SELECT id FROM {table} WHERE id = %(id)s FOR NO KEY UPDATE SKIP LOCKED)
"""
# Use is noted no more often than this, so that nearly every read writes nothing.
_NOTED_EVERY = timedelta(minutes=1)


async def of_request(tx: Transaction, request: Request, is_use: bool = True) -> Caller:
    """Without `is_use`, the request does not keep the account from going idle."""
    if "authorization" in request.headers:
        return await of_token(tx, request, is_use)
    session = cookies.session_hash(request)
    row = await tx.row(_BY_SESSION, hash=session) if session else None
    return await _admitted(tx, request, row, is_use)


async def of_token(tx: Transaction, request: Request, is_use: bool = True) -> Caller:
    row = await tx.row(_BY_TOKEN, hash=hashed(_bearer(request)))
    if row is None and is_operator(tx.settings, request):
        raise forbidden("The operator's token manages accounts. This needs a member's token.")
    if row and (row.token_used_at is None or row.token_used_at < tx.now - _NOTED_EVERY):
        await tx.execute(_NOTE_USE.format(table="tokens"), id=row.token_id)
    return await _admitted(tx, request, row, is_use)


def is_operator(settings: Settings, request: Request) -> bool:
    known = (hashed(each.get_secret_value()) for each in settings.operator_token)
    return any(hmac.compare_digest(each, hashed(_bearer(request))) for each in known)


async def of_session(tx: Transaction, request: Request, session: Row, is_use: bool) -> Caller:
    return await _admitted(tx, request, await tx.row(_BY_ID, id=session.member_id), is_use)


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def _admitted(tx: Transaction, request: Request, row: Row | None, is_use: bool) -> Caller:
    if row is None:
        detail = "Send a token that is neither expired nor revoked, as Authorization: Bearer TOKEN."
        raise Problem(401, "unauthenticated", detail)
    rates.trust(request)
    caller = Caller.of(tx, row)
    period = min(_NOTED_EVERY, timedelta(days=(caller.limits.idle_days or 1) / 100))
    if is_use and row.last_used_at < tx.now - period:
        await tx.execute(_NOTE_USE.format(table="accounts"), id=row.account_id)
    return caller
