import psycopg
import pytest

from rota import tables
from rota.db import Unavailable

SETTINGS = "SELECT current_setting('lock_timeout'), current_setting('enable_seqscan')"


async def test_what_is_asked_sees_the_writes_before_it_and_none_after(world):
    async with world.db.begin(lazy=True) as tx:
        before = tx.ask("SELECT name FROM accounts")
        tx.change(tables.accounts, world.account.id, name="Renamed")
        after = tx.ask("SELECT name FROM accounts")

    assert (before.rows[0].name, after.rows[0].name) == ("Shop", "Renamed")


@pytest.mark.parametrize("keyed", [False, True])
async def test_an_error_in_the_committing_round_trip_undoes_it_all(world, keyed):
    for _ in range(2):
        with pytest.raises(psycopg.DataError):
            async with world.db.begin(keyed=keyed) as tx:
                tx.change(tables.accounts, world.account.id, name="Undone")
                tx.ask("SELECT 1 / %(zero)s", zero=0)
                tx.ask("SELECT 'skipped'")

    async with world.db.begin(keyed=keyed) as tx:
        assert await tx.value("SELECT 'skipped'") == "skipped"
        assert await tx.value("SELECT name FROM accounts") == "Shop"


@pytest.mark.parametrize(
    "texts", [[], [""], ["NULL", " a, b ", "{é}"], ['a","b'], ['"', "\\"], ["a", None]]
)
async def test_a_list_of_texts_arrives_as_it_was(world, texts):
    assert await world.db.row("SELECT %(texts)s::text[]", texts=texts) == (texts,)


async def test_each_row_gets_its_own_bytes(world):
    inputs = {"a": bytes(range(256)), "b": b"", "c": b"\\x00"}
    async with world.db.begin(keyed=True) as tx:
        for trigger_id, data in inputs.items():
            tx.add(tables.bodies, trigger_id=trigger_id, input=data)
        tx.add(tables.journal, run_id="r", position=0, kind="echo", data=b"{}")

    assert dict(await world.db.rows("SELECT trigger_id, input FROM bodies")) == inputs
    assert await world.db.row("SELECT data FROM journal") == (b"{}",)


async def test_more_than_a_socket_holds_goes_both_ways_at_once(world):
    large = "x" * 8_000_000
    async with world.db.begin() as tx:
        asked = [tx.ask("SELECT %(text)s::text", text=large) for _ in range(3)]

    assert [each.rows for each in asked] == [[(large,)]] * 3


async def test_a_prepared_statement_gets_over_a_new_column(world):
    async def read():
        async with world.db.begin(keyed=True) as tx:
            return await tx.row("SELECT * FROM slots")

    await read()
    await world.sql("ALTER TABLE slots ADD added int DEFAULT 7")

    with pytest.raises(Unavailable):
        await read()
    assert (await read()).added == 7


async def test_no_transaction_runs_with_the_settings_of_another(world):
    async def settings(**options):
        async with world.db.begin(**options) as tx:
            return await tx.row(SETTINGS)

    usual = await settings()
    assert await settings(keyed=True, lock_ms=250) == ("250ms", "off")
    assert await settings() == usual

    with pytest.raises(ValueError):
        async with world.db.begin(keyed=True, lock_ms=250):
            raise ValueError

    assert await settings(keyed=True, lock_ms=250) == ("250ms", "off")
    assert await settings() == usual
