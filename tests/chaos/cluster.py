"""Postgres, three NATS nodes and two replicas of each service, kept alive as Kubernetes would."""

import secrets
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rota.service_names import SERVICES
from rota_cli.embedded.nats import Nats
from rota_cli.embedded.ports import HOST, free_port
from rota_cli.embedded.postgres import Postgres
from rota_cli.supervisor.children import Children
from rota_cli.supervisor.services import ROTA, Replica
from tests.support.smtp import SmtpServer
from tests.support.stack import clean_environment
from tests.support.waiting import eventually


@dataclass
class LoggedReplica(Replica):
    log: Path | None = None

    def spawn(self):
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [*ROTA, "serve", self.name],
                env=self.environment | {"ROTA_ADMIN_PORT": str(self.admin_port)},
                stdin=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )


class Cluster:
    def __init__(self, lease_seconds, log):
        self.lease_seconds, self.log = lease_seconds, log
        self.operator_token = secrets.token_hex(16)
        self.api_url, self.hooks_url = (f"http://{HOST}:{free_port()}" for _ in range(2))
        self.smtp = SmtpServer()
        # While someone holds this, the dead stay dead.
        self.restarts = threading.RLock()
        self._is_over = threading.Event()

    def __enter__(self):
        with ExitStack() as held:
            folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="rota-chaos-")))
            held.enter_context(self.smtp)
            self.children = held.enter_context(Children())
            self.postgres = Postgres(folder / "postgres", free_port(), secrets.token_hex(8))
            self.nodes = _nats_nodes(folder)
            self.children.start(self.postgres, *self.nodes)
            environment = self._environment()
            # The nodes first have to elect a leader.
            migrate = {"env": environment, "capture_output": True}
            eventually(lambda: not subprocess.run([*ROTA, "migrate"], **migrate).returncode, "NATS")
            ports = {"api": self.api_url, "ingress": self.hooks_url}
            self.replicas = [
                LoggedReplica(
                    name,
                    environment | {"ROTA_PORT": ports.get(name, ":0").rpartition(":")[2]},
                    log=self.log,
                )
                for name in SERVICES * 2
            ]
            self.children.start(*self.replicas)
            keeper = threading.Thread(target=self._keep_alive)
            keeper.start()
            held.callback(keeper.join)
            held.callback(self._is_over.set)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_):
        self._held.close()

    def pids(self, name):
        with self.restarts:
            return self.children.pids()[name]

    def _keep_alive(self):
        while not self._is_over.wait(0.1):
            with self.restarts:
                self.children.replace_dead()

    def _environment(self):
        return clean_environment() | {
            "ROTA_DATABASE_URL": self.postgres.url,
            "ROTA_NATS_URL": ",".join(node.url for node in self.nodes),
            "ROTA_NATS_REPLICAS": "3",
            "ROTA_SECRET_KEY": secrets.token_hex(16),
            "ROTA_OPERATOR_TOKEN": self.operator_token,
            "ROTA_PUBLIC_URL": self.api_url,
            "ROTA_HOOKS_URL": self.hooks_url,
            "ROTA_SMTP_URL": self.smtp.url,
            "ROTA_MAIL_FROM": "rota@example.com",
            "ROTA_EGRESS_ALLOW": "127.0.0.0/8",
            "ROTA_LEASE_SECONDS": str(self.lease_seconds),
        }


def _nats_nodes(folder):
    password, ports = secrets.token_hex(8), [free_port() for _ in range(3)]
    routes = ", ".join(f'"nats://{HOST}:{port}"' for port in ports)
    return [
        Nats(
            folder / f"nats-{number}",
            free_port(),
            password,
            f"server_name: node{number}\n"
            f'cluster {{ name: rota, listen: "{HOST}:{port}", routes: [{routes}] }}',
        )
        for number, port in enumerate(ports)
    ]
