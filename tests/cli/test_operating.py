import asyncio
import json

import nats
import psycopg
import pytest

from rota import connections, holds, tables
from rota.bus import dead_letters
from rota.connections import SlackConnection
from rota.secrets import Secrets
from rota_cli import operations, resealing
from rota_contracts import EVENTS, ConnectionFailed
from tests.support.sink import Reply

OLD_KEY, NEW_KEY = "the-old-key-of-some-length", "the-new-key-of-some-length"


@pytest.fixture
def operator(terminal, database_url, nats_url, monkeypatch):
    monkeypatch.setenv("ROTA_DATABASE_URL", database_url)
    monkeypatch.setenv("ROTA_NATS_URL", nats_url)
    monkeypatch.setenv("ROTA_SECRET_KEY", OLD_KEY)
    monkeypatch.setenv("ROTA_MODEL", "echo")
    terminal("migrate")
    return terminal


def in_transaction(work):
    return operations.in_transaction(operations.load_settings(), work)


def published(nats_url):
    async def read():
        async with await nats.connect(nats_url) as client:
            jetstream = client.jetstream()
            count = (await jetstream.stream_info(EVENTS.name)).state.messages
            return [(await jetstream.get_msg(EVENTS.name, n + 1)).data for n in range(count)]

    return asyncio.run(read())


def findings(printed):
    return {each["subject"]: (each["status"], each["message"]) for each in printed.json()}


def test_bootstrap_makes_one_account_however_often_it_runs(operator, database_url):
    assert "zone" in operator("bootstrap", "--timezone", "Mars/Olympus", status=1).err

    first = operator("bootstrap", "--email", "Kim@example.com", "--json").json()
    again = operator("bootstrap", "--json").json()

    assert first["token"] and again == {"id": first["id"], "created": False, "token": None}
    assert operator("bootstrap", "--new-token", "--json").json()["token"] != first["token"]
    assert "/sign-in/" in operator("sign-in", "kim@example.com").out


def test_after_resealing_the_old_key_can_go(operator, monkeypatch):
    monkeypatch.setattr(resealing, "BATCH", 2)

    async def connect(tx):
        admin, _ = await operations.bootstrap(tx)
        for number in range(5):
            config = SlackConnection(kind="slack", name=f"ops {number}", url="https://example.com")
            await connections.create(tx, admin.account_id, config, by=admin.id, shared=True)

    in_transaction(connect)
    monkeypatch.setenv("ROTA_SECRET_KEY", NEW_KEY)
    assert findings(operator("doctor", "--json", status=1))["Secret key"][0] == "fail"
    assert "ROTA_SECRET_KEY" in operator("reseal", status=1).err

    monkeypatch.setenv("ROTA_SECRET_KEY", f"{NEW_KEY},{OLD_KEY}")
    assert "Resealed 5 " in operator("reseal").out
    assert "Resealed 0 " in operator("reseal").out

    new_only = Secrets(operations.load_settings().secret_key[:1])
    rows = in_transaction(lambda tx: tx.rows(tables.connections.select()))
    assert [connections.opened(new_only, row).url for row in rows] == ["https://example.com"] * 5


def test_a_dead_letter_is_listed_and_put_back_on_the_bus(operator, nats_url):
    async def keep(tx):
        dead_letters.keep(tx, "notifier", ConnectionFailed.subject("acc_1"), b"\xff{", "Not JSON")

    in_transaction(keep)
    [letter] = operator("dead-letters", "--json").json()
    assert "no dead letter" in operator("dead-letters", "retry", "dlt_0", status=1).err

    operator("dead-letters", "retry", letter["id"])

    assert published(nats_url) == [b"\xff{"] and operator("dead-letters", "--json").json() == []


def test_the_log_is_republished_to_a_bus_that_lost_it(operator, nats_url):
    async def log(tx):
        fields = dict.fromkeys(ConnectionFailed.model_fields["data"].annotation.model_fields, "x")
        tx.announce(ConnectionFailed, ConnectionFailed.model_fields["data"].annotation(**fields))
        return tx.announcements[0].id

    event_id = in_transaction(log)

    assert "Republished 1 " in operator("events", "republish", "--since", "1h").out

    assert [json.loads(body)["id"] for body in published(nats_url)] == [event_id]


def test_runs_are_held_until_released(operator):
    operator("hold")
    assert "rota release" in findings(operator("doctor", "--json"))["Services"][1]

    operator("release")

    assert not in_transaction(holds.is_held)


def test_doctor_tries_the_model_and_the_mail_server(operator, monkeypatch, sink, smtp):
    monkeypatch.setenv("ROTA_MODEL", "openai:small")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{sink.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hush")
    monkeypatch.setenv("ROTA_SMTP_URL", smtp.url)
    sink.script(Reply(body={"data": []}), Reply(401, "sk-hush is wrong"))

    well = findings(operator("doctor", "--json"))
    smtp.stop()
    printed = operator("doctor", "--json", status=1)

    ill = findings(printed)
    assert {well[subject][0] for subject in ("Postgres", "NATS", "Model", "Mail")} == {"ok"}
    assert well["Services"][0] == "warn" and smtp.mails == []
    assert (ill["Model"][0], ill["Mail"][0]) == ("fail", "fail") and "sk-hush" not in printed.out


def test_doctor_finds_a_database_that_was_never_migrated(operator, database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("DROP TABLE alembic_version")

    assert "rota migrate" in findings(operator("doctor", "--json", status=1))["Postgres"][1]


def test_doctor_as_a_client_tries_each_connection(rota, account, shop):
    account.connection(shop.connection())
    assert findings(rota("doctor", "--json"))["Connection"][0] == "ok"
    shop.stop()

    assert findings(rota("doctor", "--json", status=1))["Connection"][0] == "fail"
