"""Accounts: the operator makes them and sets their limits; an admin names them and their zone."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field
from pydantic_core import from_json, to_json
from sqlalchemy import select, update

from rota import accounts, queues, schedules, tables
from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.db import Row, Transaction
from rota.limits import Limits
from rota.names import Name
from rota.problems import not_found
from rota_api.views import Asked, Page, Paging, View, paged

_ADDRESS = re.compile(r'[^\s@<>(),;:"\\\x00-\x1f]{1,64}@[^\W_][\w.-]{0,252}')


def _address(text: str) -> str:
    if not _ADDRESS.fullmatch(text := text.strip()):
        raise ValueError("Give one email address, such as ann@example.com.")
    return text.lower()


Email = Annotated[str, AfterValidator(_address)]
Zone = Annotated[str, Field(max_length=64), AfterValidator(lambda z: schedules.zone_named(z).key)]


class NewAccount(Asked):
    name: Name
    owner_email: Email
    timezone: Zone = "UTC"
    limits: Limits = Limits()


class AccountEdit(Asked):
    name: Name | None = None
    timezone: Zone | None = None


class OperatorEdit(AccountEdit):
    limits: Limits = Limits()
    """Merged into the account's limits."""


class Account(View):
    id: str
    name: str
    timezone: str
    limits: Limits
    last_used_at: datetime
    idle_paused_at: datetime | None
    created_at: datetime


class CreatedAccount(Account):
    owner_id: str
    token: str


async def create(tx: Transaction, body: Body) -> CreatedAccount:
    """Make an account. The answer holds its owner's token, which is shown only once."""
    new = parsed(NewAccount, body)
    made = await accounts.create(tx, new.name, new.owner_email, new.timezone, _given(new.limits))
    limits = tx.limits.of(made.account.limits)
    return CreatedAccount.of(made.account, limits=limits, owner_id=made.owner.id, token=made.token)


async def listed(tx: Transaction, query: Paging) -> Page[Account]:
    return await paged(tx, select(tables.accounts), query, lambda row: _view(tx, row))


async def read(tx: Transaction, account_id: str) -> Account:
    return _view(tx, await _find(tx, account_id))


async def edit(tx: Transaction, account_id: str, body: Body) -> Account:
    account = await _find(tx, account_id, lock=True)
    asked = parsed(OperatorEdit, body)
    limits = to_json(from_json(account.limits) | _given(asked.limits)).decode()
    saved = await _save(tx, account_id, asked, limits=limits)
    await queues.wake_account(tx, account_id)
    return saved


async def read_own(tx: Transaction, caller: Caller) -> Account:
    return await read(tx, caller.account_id)


async def edit_own(tx: Transaction, caller: Caller, body: Body) -> Account:
    caller.must_be_admin("change the account")
    return await _save(tx, caller.account_id, parsed(AccountEdit, body))


async def _find(tx: Transaction, account_id: str, lock: bool = False) -> Row:
    query = select(tables.accounts).where(tables.accounts.c.id == account_id)
    account = await tx.row(query.with_for_update(key_share=True) if lock else query)
    if account is None:
        raise not_found("account")
    return account


async def _save(tx: Transaction, account_id: str, asked: AccountEdit, **more: str) -> Account:
    table = tables.accounts
    columns = asked.model_dump(include={"name", "timezone"}, exclude_none=True) | more
    statement = update(table).where(table.c.id == account_id).returning(table)
    return _view(tx, await tx.row(statement.values(version=table.c.version + 1, **columns)))


def _given(limits: BaseModel) -> dict[str, Any]:
    return limits.model_dump(exclude_unset=True)


def _view(tx: Transaction, row: Row) -> Account:
    return Account.of(row, limits=tx.limits.of(row.limits))
