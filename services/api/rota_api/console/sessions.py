"""Who may sign in, the links that they are mailed, and the sessions that they get."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Select, delete, func, select

from rota import notices, sign_in
from rota.db import Row, Transaction
from rota.secrets import hashed, new_token
from rota.tables import accounts, members
from rota.tables.sign_in import sessions, sign_in_links

LASTS = timedelta(days=30)
# Unused links to one address. Past this no more are mailed, so nobody can flood a mailbox.
MAX_LINKS = 3

_PEOPLE = (
    select(members.c.id, members.c.email, members.c.account_id, accounts.c.name.label("account"))
    .join_from(members, accounts)
    .where(members.c.removed_at.is_(None), ~members.c.is_service)
)


async def memberships(tx: Transaction, email: str | None) -> Sequence[Row]:
    """Oldest first, so that adding someone to an account cannot change where they land."""
    if not email:
        return []
    return await tx.rows(_PEOPLE.where(members.c.email == email).order_by(members.c.id))


async def mail_link(tx: Transaction, email: str, next_path: str) -> None:
    """Does nothing, and says nothing, for an address that may not have one."""
    found = await memberships(tx, email)
    if not found:
        return
    await tx.execute("SELECT pg_advisory_xact_lock(hashtext(%(name)s))", name=f"sign-in {email}")
    unused = (sign_in_links.c.mailed_to == email) & (sign_in_links.c.expires_at > tx.now)
    if await tx.value(select(func.count()).where(unused)) < MAX_LINKS:
        member = found[0]
        link = sign_in.link_for(tx, member.id, mailed_to=email, next_path=next_path)
        sealed = tx.secrets.seal(link)
        notices.request(tx, "sign_in", member.account_id, member_id=member.id, sealed_link=sealed)


async def link(tx: Transaction, token: str) -> Row | None:
    """The member whom a link would sign in. Mail scanners open links, so this spends nothing."""
    return await tx.row(_link(tx, token))


async def spend_link(tx: Transaction, token: str) -> Row | None:
    found = await link(tx, token)
    is_first = await tx.execute(delete(sign_in_links).where(sign_in_links.c.hash == hashed(token)))
    return found if is_first else None


def _link(tx: Transaction, token: str) -> Select:  # type: ignore[type-arg]
    links = sign_in_links.c
    return _PEOPLE.add_columns(links.mailed_to, links.next_path).where(
        links.member_id == members.c.id, links.hash == hashed(token), links.expires_at > tx.now
    )


def begin(tx: Transaction, member_id: str, proven_email: str | None, lasts: timedelta) -> str:
    """Returns the cookie's value, which is not stored."""
    token = new_token()
    tx.add(
        sessions,
        hash=hashed(token),
        member_id=member_id,
        proven_email=proven_email,
        expires_at=tx.now + lasts,
    )
    return token


async def find(tx: Transaction, key: str | None) -> Row | None:
    return await tx.row(
        select(sessions).where(sessions.c.hash == key, sessions.c.expires_at > tx.now)
    )


async def end(tx: Transaction, token: str | None) -> None:
    """Also forgets whatever has expired: signing in and out is what makes these tables grow."""
    await tx.execute(delete(sessions).where(sessions.c.hash == hashed(token or "")))
    for table in (sessions, sign_in_links):
        expired = select(table.c.hash).where(table.c.expires_at < tx.now).limit(100)
        claimed = expired.with_for_update(skip_locked=True)
        await tx.execute(delete(table).where(table.c.hash.in_(claimed)))
