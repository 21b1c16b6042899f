import asyncio

import psycopg
import pytest

from rota import settings, tables
from rota.batching import Batcher
from rota.db import Unavailable
from rota.problems import CannotStart
from rota_contracts import ConnectionData, ConnectionFailed

BROKEN = ConnectionData(account_id="a", connection_id="c", connection_name="n", kind="imap")


async def test_a_change_and_its_event_commit_together_or_not_at_all(world):
    with pytest.raises(ValueError):
        async with world.db.begin() as tx:
            tx.change(tables.accounts, world.account.id, name="Undone")
            tx.announce(ConnectionFailed, BROKEN)
            await tx.flush()
            raise ValueError

    assert (await world.one("accounts")).name == "Shop"
    assert await world.rows("events") == await world.rows("outbox") == []


async def test_a_swallowed_error_does_not_pass_for_a_commit(world):
    with pytest.raises(RuntimeError):
        async with world.db.begin() as tx:
            with pytest.raises(psycopg.DataError):
                await tx.execute("SELECT 1 / 0")


async def test_the_pool_outlives_its_connections(world):
    await asyncio.gather(*(world.db.rows("SELECT pg_sleep(0.05)") for _ in range(6)))
    others = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE datname = current_database()"
    )

    with pytest.raises(Unavailable):
        await world.db.rows(f"{others} ORDER BY pid = pg_backend_pid()")

    assert (await world.db.row("SELECT 1 AS one")).one == 1


async def test_a_cancelled_transaction_leaves_no_lock(world):
    locked = asyncio.Event()

    async def hold():
        async with world.db.begin() as tx:
            await tx.execute("SELECT FROM accounts FOR UPDATE")
            locked.set()
            await asyncio.Event().wait()

    for _ in range(world.settings.database_connections + 1):
        locked.clear()
        task = asyncio.create_task(hold())
        await locked.wait()
        task.cancel()

    assert await world.sql("UPDATE accounts SET name = 'Free'") == 1


async def test_what_arrives_during_a_write_is_the_next_batch_and_a_bad_item_fails_alone():
    batches = []

    async def write(items):
        await asyncio.sleep(0)
        outcomes = [10 // item for item in items]
        batches.append(items)
        return outcomes

    batcher = Batcher(write)
    first = batcher.submit(1)
    await asyncio.sleep(0)
    rest = [batcher.submit(item) for item in (2, 5, 0, 10)]

    outcomes = await asyncio.gather(first, *rest, return_exceptions=True)

    assert batches == [[1], [2, 5], [10]]
    assert isinstance(outcomes.pop(3), ZeroDivisionError)
    assert outcomes == [10, 5, 2, 1]


def test_bad_settings_are_named_in_one_line_without_their_values(monkeypatch):
    monkeypatch.setenv("ROTA_DATABASE_URL", "mysql://user:hunter2@host/db")
    monkeypatch.setenv("ROTA_LEASE_SECONDS", "soon")
    monkeypatch.setenv("ROTA_LIMITS__ROUTINES", "-1")
    monkeypatch.delenv("ROTA_SECRET_KEY", raising=False)

    with pytest.raises(CannotStart) as raised:
        settings.load(nats_url="nats://localhost")

    line = str(raised.value)
    for name in ("DATABASE_URL", "LEASE_SECONDS", "LIMITS__ROUTINES", "SECRET_KEY is not set"):
        assert f"ROTA_{name}" in line
    assert "hunter2" not in line and "\n" not in line
