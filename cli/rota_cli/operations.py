"""What an operator does to Postgres and NATS directly, with the services' own settings."""

import asyncio
import os
import re
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import psycopg
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError
from tzlocal import get_localzone_name

from rota import accounts, bus, migrations, sign_in, tables
from rota import settings as environment
from rota.db import Database, Transaction, Unavailable
from rota.problems import CannotStart
from rota.schedules import ScheduleError, zone_named
from rota.secrets import WrongKey, hashed
from rota.settings import Settings
from rota_cli import data_dir
from rota_cli.data_dir import DataDir
from rota_cli.failure import Failure

BUS_SECONDS = 10


def load_settings() -> Settings:
    """From ROTA_* variables, or else those of the `rota up` that runs here."""
    data, local = DataDir.at(), {}
    if not os.environ.get("ROTA_DATABASE_URL") and (info := data_dir.read(data.info_file)):
        local = {name: info[name] for name in ("database_url", "nats_url")}
        local["secret_key"] = data_dir.secret_keys(data_dir.read(data.secrets_file))
        local["public_url"] = os.environ.get("ROTA_PUBLIC_URL") or info["api_url"]
    with explained():
        return environment.load(**local)


@contextmanager
def explained() -> Iterator[None]:
    """Turn the faults that an operator can mend into one line each."""
    try:
        yield
    except (CannotStart, Unavailable, WrongKey, ScheduleError, migrations.NewerSchema) as error:
        raise Failure(str(error)) from error
    except psycopg.errors.UndefinedTable as error:
        raise Failure("The database lacks Rota's tables: run `rota migrate`.") from error
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise Failure(f"Postgres cannot be used: {cause}") from error


def with_database[T](settings: Settings, work: Callable[[Database], Awaitable[T]]) -> T:
    async def run() -> T:
        db = Database(settings)
        try:
            return await work(db)
        finally:
            await db.close()

    with explained():
        return asyncio.run(run())


def in_transaction[T](settings: Settings, work: Callable[[Transaction], Awaitable[T]]) -> T:
    async def run(db: Database) -> T:
        async with db.begin() as tx:
            return await work(tx)

    return with_database(settings, run)


@asynccontextmanager
async def connected(db: Database) -> AsyncIterator[bus.Bus]:
    await bus.provision(db.settings)
    link = bus.Bus("cli", db)
    running = asyncio.create_task(link.run())
    try:
        async with asyncio.timeout(BUS_SECONDS):
            while not link.is_connected:  # noqa: ASYNC110 (the bus has no event to wait on)
                await asyncio.sleep(0.02)
        yield link
    except (TimeoutError, ConnectionError) as error:
        raise Failure(str(error) or "NATS does not answer.") from error
    finally:
        running.cancel()
        await link.close()


def migrate(settings: Settings) -> None:
    with explained():
        migrations.upgrade(settings.database_url)
        asyncio.run(bus.provision(settings))


async def bootstrap(
    tx: Transaction, name: str | None = None, email: str | None = None, zone: str | None = None
) -> accounts.Bootstrapped:
    email = (email or os.environ.get("ROTA_OWNER_EMAIL") or "admin@rota.localhost").strip()
    if not re.fullmatch(r"[^@\s<>,]+@[^@\s<>,]+", email):
        raise Failure(f'"{email}" is not an email address.')
    zone = zone_named(zone).key if zone else _local_zone()
    return await accounts.bootstrap(tx, name=name or "My team", email=email, timezone=zone)


async def first_account(tx: Transaction, kept_token: str | None) -> dict[str, Any]:
    """For `rota up`. A kept token that was revoked stays so, and another takes its place."""
    admin, token = await bootstrap(tx)
    tokens = tables.tokens.c
    known = select(tokens.id).where(tokens.hash == hashed(kept_token or ""))
    if not token and await tx.row(known.where(tokens.member_id == admin.id)):
        token = kept_token
    return {
        "token": token or accounts.issue_token(tx, admin, "rota up")[1],
        "sign_in_url": sign_in.link_for(tx, admin.id),
        "model": tx.settings.model,
    }


def _local_zone() -> str:
    """This machine's zone, or UTC if it has none with a name."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return zone_named(get_localzone_name() or "UTC").key
    except ScheduleError, LookupError, ValueError:
        return "UTC"
