"""`rota up`: the servers, then the schema and the first account, then the services."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rota_cli import data_dir as files
from rota_cli.data_dir import DataDir
from rota_cli.embedded import binaries, ports
from rota_cli.embedded.nats import Nats
from rota_cli.embedded.postgres import Postgres
from rota_cli.failure import Failure
from rota_cli.supervisor.children import STOP_SIGNALS, Children
from rota_cli.supervisor.services import Replica

LOOK_EVERY_SECONDS = 0.2

Info = dict[str, Any]


class _Stop(BaseException):
    """Raised by a signal, wherever the supervisor is."""


def run(
    data: DataDir, port: int, replicas: dict[str, int], on_ready: Callable[[Info, Info], None]
) -> None:
    """Run until told to stop. `on_ready` gets rota.json's content and the first account."""
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, _stop)
    try:
        with data.locked() as lock:
            data.info_file.unlink(missing_ok=True)
            _claim_ports(port)
            with Children(hold=[lock], remove=[data.info_file]) as children:
                try:
                    info, account = _start(data, port, replicas, children)
                    files.write(data.info_file, info)
                    on_ready(info, account)
                    _supervise(data, info, children)
                except _Stop:
                    with suppress(OSError):
                        print("\nStopping.", file=sys.stderr)
                finally:
                    data.info_file.unlink(missing_ok=True)
    except _Stop:
        pass
    except OSError as error:
        raise Failure(str(error)) from error


def _stop(*_: object) -> None:
    # make and some terminals send the signal twice, which must not cut the clean-up short.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise _Stop


def _claim_ports(port: int) -> None:
    # The services share their ports between replicas, so they would not notice another Rota.
    for number, use in ((port, "the API"), (port + 1, "webhooks")):
        if reason := ports.why_taken(number):
            raise Failure(
                f"Cannot listen on port {number} for {use}: {reason}. Choose another with --port."
            )
    ports.reserve(port, port + 1)


def _start(
    data: DataDir, port: int, replicas: dict[str, int], children: Children
) -> tuple[Info, Info]:
    kept = _kept_secrets(data)
    urls = {"api": f"http://{ports.HOST}:{port}", "ingress": f"http://{ports.HOST}:{port + 1}"}
    environment = _environment(kept, urls)

    servers: list[Postgres | Nats] = []
    if not environment.get("ROTA_DATABASE_URL"):
        binaries.postgres_bin()
        servers.append(Postgres(data.path / "postgres", **kept["postgres"]))
        environment["ROTA_DATABASE_URL"] = servers[-1].url
    if not environment.get("ROTA_NATS_URL"):
        binaries.nats_server()
        servers.append(Nats(data.path / "nats", **kept["nats"]))
        environment["ROTA_NATS_URL"] = servers[-1].url
    children.start(*servers)

    account = _prepare(environment, kept.get("token"))
    files.write(data.secrets_file, kept | {"token": account["token"]})

    listening = {"api": {"ROTA_PORT": str(port)}, "ingress": {"ROTA_PORT": str(port + 1)}}
    services = [
        Replica(name, environment | listening.get(name, {}))
        for name, count in replicas.items()
        for _ in range(count)
    ]
    children.start(*services)
    info = {
        "api_url": urls["api"],
        "hooks_url": urls["ingress"],
        "operator_token": environment["ROTA_OPERATOR_TOKEN"].split(",")[0].strip(),
        "token": account["token"],
        "nats_url": environment["ROTA_NATS_URL"],
        "database_url": environment["ROTA_DATABASE_URL"],
        "admin_urls": {
            name: [each.admin_url for each in services if each.name == name] for name in replicas
        },
        "pids": children.pids(),
    }
    return info, account


def _kept_secrets(data: DataDir) -> Info:
    kept = files.read(data.secrets_file)
    if not kept:
        if (data.path / "postgres").exists():
            raise Failure(
                f"{data.secrets_file} is missing, and the database beside it cannot be opened "
                "without it. Restore it, or choose another --data-dir."
            )
        kept = {
            "secret_key": secrets.token_urlsafe(32),
            "operator_token": secrets.token_urlsafe(32),
            "postgres": {"password": secrets.token_hex(24), "port": None},
            "nats": {"password": secrets.token_hex(24), "port": None},
        }
    for server in (kept["postgres"], kept["nats"]):
        server["port"] = ports.free_port(preferred=server["port"])
    files.write(data.secrets_file, kept)
    return kept


def _environment(kept: Info, urls: dict[str, str]) -> dict[str, str]:
    defaults = {
        "ROTA_OPERATOR_TOKEN": kept["operator_token"],
        "ROTA_PUBLIC_URL": urls["api"],
        "ROTA_HOOKS_URL": urls["ingress"],
        "ROTA_LOG_FORMAT": "text" if sys.stderr.isatty() else "json",
    }
    environment = {"ROTA_EGRESS_ALLOW": "127.0.0.0/8,::1/128", **os.environ}
    environment |= {name: value for name, value in defaults.items() if not environment.get(name)}
    environment["ROTA_SECRET_KEY"] = files.secret_keys(kept)
    environment["ROTA_HOST"] = ports.HOST
    return environment


def _prepare(environment: dict[str, str], token: str | None) -> Info:
    # In its own process, so that this one never loads the core.
    done = subprocess.run(
        [sys.executable, "-P", "-m", "rota_cli.supervisor.prepare"],
        env=environment,
        input=json.dumps({"token": token}),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        answer: Info = json.loads(done.stdout.strip().rpartition("\n")[2])
    except ValueError:
        raise Failure("The database could not be prepared: the output is above.") from None
    if "failure" in answer:
        raise Failure(answer["failure"])
    return answer


def _supervise(data: DataDir, info: Info, children: Children) -> None:
    while True:
        time.sleep(LOOK_EVERY_SECONDS)
        try:
            children.replace_dead()
            if (pids := children.pids()) != info["pids"]:
                files.write(data.info_file, info | {"pids": pids})
                info["pids"] = pids
        except OSError as error:
            # A full disk or process table may pass, and the other children are still useful.
            print(f"rota up: {error}", file=sys.stderr)
            time.sleep(5)
