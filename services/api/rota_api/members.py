"""An account's members. Admins manage them, and there is always one admin who can sign in."""

from datetime import datetime

from psycopg.errors import UniqueViolation
from sqlalchemy import update

from rota import accounts, queues, tables
from rota.accounts import Role
from rota.checks import finding
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults, parsed
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.names import Name
from rota.problems import conflict, not_found
from rota_api import connections
from rota_api.accounts import Account, Email, Zone, read_own
from rota_api.views import Asked, Page, Paging, View, paged

_members = tables.members.c


class NewMember(Asked):
    email: Email | None = None
    """Required, unless it is a service member."""
    name: Name | None = None
    role: Role
    timezone: Zone | None = None
    is_service: bool = False


class MemberEdit(Asked):
    name: Name | None = None
    role: Role | None = None
    timezone: Zone | None = None


class Member(View):
    id: str
    account_id: str
    email: str
    name: str
    role: Role
    timezone: str | None
    is_service: bool
    created_at: datetime


class CreatedMember(Member):
    token: str


class Me(Member):
    account: Account


async def create(tx: Transaction, caller: Caller, body: Body) -> CreatedMember:
    """Add a member. The answer holds their token, which is shown only once."""
    caller.must_be_admin("add a member")
    faults = Faults(body)
    new = faults.read(NewMember)
    required = "name" if (new.is_service if new else body.get("is_service")) else "email"
    if body.get(required) is None:
        faults.add(required, "This is required.")
    new = faults.settle(new)
    email = new.email or f"{new_id('service')}@rota.invalid"
    more = {"timezone": new.timezone, "is_service": new.is_service}
    try:
        member = await accounts.add_member(tx, caller.account_id, email, new.role, new.name, **more)
    except UniqueViolation:
        raise conflict("name_taken", f"{email} is already a member.") from None
    return CreatedMember.of(member, token=accounts.issue_token(tx, member, "First token")[1])


async def listed(tx: Transaction, caller: Caller, query: Paging) -> Page[Member]:
    return await paged(tx, finding.members_of(caller), query, Member.of)


async def read(tx: Transaction, caller: Caller, member_id: str) -> Member:
    return Member.of(await find(tx, caller, member_id))


async def me(tx: Transaction, caller: Caller) -> Me:
    return Me.of(await find(tx, caller, caller.id), account=await read_own(tx, caller))


async def edit(tx: Transaction, caller: Caller, member_id: str, body: Body) -> Member:
    """Anyone sets their own name and zone. The rest is for admins."""
    member = await find(tx, caller, member_id)
    if member.id != caller.id or body.get("role") not in (None, member.role):
        caller.must_be_admin("change a role, or another member")
    asked = parsed(MemberEdit, body)
    if asked.role not in (None, "admin"):
        await _keep_an_admin(tx, caller, member)
    columns = asked.model_dump(exclude_none=True)
    if "timezone" in asked.model_fields_set:
        columns["timezone"] = asked.timezone
    if columns:
        await tx.execute(update(tables.members).where(_members.id == member.id).values(columns))
        await queues.wake_account(tx, caller.account_id)
    return await read(tx, caller, member_id)


async def delete(tx: Transaction, caller: Caller, member_id: str) -> None:
    """Their tokens and private connections go. Their routines stay, and skip their runs."""
    member = await find(tx, caller, member_id)
    caller.must_be_admin("remove a member")
    await _keep_an_admin(tx, caller, member)
    tx.change(tables.members, member.id, removed_at=tx.now)
    await tx.execute(tables.tokens.delete().where(tables.tokens.c.member_id == member.id))
    await connections.delete_private(tx, caller, member.id)
    await queues.wake_account(tx, caller.account_id)


async def find(tx: Transaction, caller: Caller, member_id: str) -> Row:
    member = await tx.row(finding.members_of(caller).where(_members.id == member_id))
    if member is None:
        raise not_found("member")
    return member


async def _keep_an_admin(tx: Transaction, caller: Caller, leaving: Row) -> None:
    # Locked, so that two admins cannot remove each other at the same moment.
    people = finding.members_of(caller).where(_members.role == "admin", ~_members.is_service)
    admins = await tx.rows(people.order_by(_members.id).with_for_update(key_share=True))
    if [admin.id for admin in admins] == [leaving.id]:
        detail = f"{leaving.name} is the last admin. Make another member an admin first."
        raise conflict("last_admin", detail)
