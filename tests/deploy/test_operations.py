"""Day two: upgrades, restores, key rotation, PgBouncer, and what readiness says."""

import os
import signal
import subprocess
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg
import pytest

from rota.service_names import SERVICES
from rota_cli.embedded.binaries import postgres_bin
from rota_cli.embedded.ports import HOST, free_port
from tests.support.client import Client
from tests.support.model import MODEL, call
from tests.support.programs import require
from tests.support.servers import new_database
from tests.support.stack import ROTA, Stack
from tests.support.waiting import eventually

ROOMY = dict.fromkeys(["webhook_calls_per_minute", "event_runs_per_hour"], 10**6)
OLD_KEY, NEW_KEY = "the-old-secret-key", "the-new-secret-key"


def operate(stack, *arguments):
    env = stack.env | {"ROTA_DATA_DIR": str(stack.data_dir), "ROTA_DATABASE_URL": ""}
    return subprocess.run([*ROTA, *arguments], env=env, check=True, capture_output=True, text=True)


@contextmanager
def calls_to(routine):
    """Keep calling, and retry as a sender would. Yields the trigger IDs so far."""
    trigger_ids, is_over = [], threading.Event()

    def keep_calling():
        with httpx.Client(trust_env=False, verify=False) as http:
            while not is_over.wait(0.02):
                headers = {"Idempotency-Key": str(len(trigger_ids))}
                try:
                    answer = http.post(routine["webhook_url"], json={}, headers=headers)
                except httpx.TransportError:
                    continue
                trigger_ids.append(answer.json().get("trigger_id", answer.text))

    thread = threading.Thread(target=keep_calling)
    thread.start()
    try:
        yield trigger_ids
    finally:
        is_over.set()
        thread.join()


def ready(stack, name):
    try:
        return [httpx.get(f"{url}/readyz").text.strip() for url in stack.info["admin_urls"][name]]
    except httpx.TransportError:
        return []


def replace(stack, old):
    for pid in old.values():
        os.kill(pid, signal.SIGTERM)
    eventually(lambda: all(pid not in stack.pids(name) for name, pid in old.items()))
    eventually(lambda: all(ready(stack, name) == ["ready"] * 2 for name in old))


def test_replacing_every_process_in_turn_under_load_loses_and_repeats_nothing(model):
    with Stack(scale=dict.fromkeys(SERVICES, 2)) as stack, stack.account(limits=ROOMY) as account:
        account.connection(model.connection())
        held = account.routine(account.agent(model=f"local:{MODEL}"))
        routine = account.routine()
        model.hold()
        held_trigger = account.send(held)
        model.received()

        with calls_to(routine) as trigger_ids:
            operate(stack, "migrate")
            first = {name: stack.pids(name) for name in SERVICES}
            for turn in range(2):
                replace(stack, {name: pids[turn] for name, pids in first.items()})
            before = len(trigger_ids)
            eventually(lambda: len(trigger_ids) > before + 10)
        model.release()

        with Client(account.api_url, account.token) as fresh:
            assert fresh.run_of(held_trigger, "succeeded")["attempt"] > 1
            fresh.run_of(trigger_ids[-1], "succeeded")
            runs = fresh.items("/v1/runs", routine_id=routine["id"], status="succeeded")
        ran = [each for run in runs for each in run["trigger_ids"]]
        assert len(ran) == len(set(ran)) and set(ran) >= set(trigger_ids)
        assert "lost its runner" not in stack.output


def test_a_restored_rota_repeats_no_write_until_it_is_released(
    postgres_server_url, model, shop, tmp_path
):
    dump = tmp_path / "rota.dump"
    with (
        new_database(postgres_server_url) as first,
        new_database(postgres_server_url) as second,
        Stack(env={"ROTA_DATABASE_URL": first}) as stack,
        stack.account() as account,
    ):
        account.connection(model.connection())
        tools = [account.connection(shop.connection())["id"]]
        routine = account.routine(account.agent(model=f"local:{MODEL}", tools=tools))
        account.post("/v1/grants", routine_id=routine["id"], tool="shop_post", condition="to")
        model.script(call("shop_post", to="a", text="b"), "Posted.")
        model.hold()
        trigger_id = account.send(routine)
        model.received()
        subprocess.run([postgres_bin() / "pg_dump", "-Fc", "-f", dump, first], check=True)
        model.release()
        run = account.run_of(trigger_id, "succeeded")
        stack.stop()

        subprocess.run(
            [postgres_bin() / "pg_restore", "--no-owner", "-d", second, dump], check=True
        )
        stack.env["ROTA_DATABASE_URL"] = second
        stack.start()
        with Client(account.api_url, account.token) as restored:
            later = restored.send(routine)
            restored.run_of(trigger_id, "queued")  # Its lease has run out, and it goes no further.
            assert "Runs are held" in stack.output
            assert restored.get(f"/v1/triggers/{later}")["run_id"] is None

            restored.post(f"/v1/runs/{run['id']}/stop")
            operate(stack, "release")
            restored.run_of(later, "succeeded")
    assert len(shop.calls_to("post")) == 1


def test_secrets_still_open_after_the_key_is_rotated(model):
    with Stack(env={"ROTA_SECRET_KEY": OLD_KEY}) as stack, stack.account() as account:
        account.connection(model.connection())
        routine = account.routine(account.agent(model=f"local:{MODEL}"))

        stack.env["ROTA_SECRET_KEY"] = f"{NEW_KEY},{OLD_KEY}"
        operate(stack, "reseal")
        stack.stop()
        stack.env["ROTA_SECRET_KEY"] = NEW_KEY
        stack.start()

        with Client(account.api_url, account.token) as client:
            assert (
                client.get(f"/v1/routines/{routine['id']}")["webhook_url"] == routine["webhook_url"]
            )
            client.run_of(client.send(routine), "succeeded")


@contextmanager
def pgbouncer(database_url, folder):
    """In transaction mode, with fewer server connections than Rota has."""
    real, port = urlsplit(database_url), free_port()
    (folder / "users").write_text(f'"{real.username}" "{real.password}"\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={real.hostname} port={real.port}\n"
        f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n"
        "default_pool_size = 4\nmax_client_conn = 200\nlog_connections = 0\n"
    )
    folder.chmod(0o755)
    as_nobody = {"user": "nobody"} if os.geteuid() == 0 else {}
    process = subprocess.Popen(
        [require("pgbouncer"), "-q", "pgbouncer.ini"], cwd=folder, **as_nobody
    )
    try:
        yield database_url.replace(f":{real.port}/", f":{port}/")
    finally:
        process.kill()
        process.wait()


def test_rota_works_behind_pgbouncer(empty_database_url, tmp_path):
    with (
        pgbouncer(empty_database_url, tmp_path) as url,
        Stack(env={"ROTA_DATABASE_URL": url, "ROTA_DATABASE_PREPARE": "false"}) as stack,
        stack.account(limits=ROOMY | {"min_interval_seconds": 1}) as account,
    ):
        schedule = {"kind": "cron", "expression": "* * * * * *"}
        clock = account.routine(start={"kind": "schedule", "schedule": schedule})

        with calls_to(account.routine()) as trigger_ids:
            stack.smtp.received(clock["name"])
            eventually(lambda: len(trigger_ids) > 50)

        account.run_of(trigger_ids[-1], "succeeded")
        assert '"level":"error"' not in stack.output
        with psycopg.connect(url) as neighbour:
            assert neighbour.execute("SHOW statement_timeout").fetchone() == ("0",)


@pytest.mark.parametrize("server", ["nats", "postgres"])
def test_readiness_tells_the_truth_and_the_ingress_needs_only_postgres(stack, account, server):
    routine = account.routine()
    others = [name for name in SERVICES if name not in ("ingress", "runner")]
    frozen = [pid for name in (server, *others) for pid in stack.pids(name)]
    if server == "postgres":
        frozen += [child.pid for child in psutil.Process(frozen[0]).children()]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    try:
        eventually(
            lambda: server in "".join(ready(stack, "runner")).lower(), "the runner to say so"
        )
        answer = httpx.post(routine["webhook_url"], json={}, timeout=30)
        assert (ready(stack, "ingress") == ["ready"]) == (server == "nats")
        assert answer.status_code == (200 if server == "nats" else 503)
    finally:
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)

    eventually(lambda: all(ready(stack, name) == ["ready"] for name in SERVICES))
    account.run_of(account.send(routine), "succeeded")
