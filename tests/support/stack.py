"""A whole `rota up`, seen from outside."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from rota_cli.embedded.ports import free_port
from tests.support.client import Account
from tests.support.servers import nats_container, postgres_container
from tests.support.smtp import SmtpServer
from tests.support.waiting import eventually

ROTA = [sys.executable, "-m", "rota_cli"]
# The first start on a machine downloads the servers.
START_SECONDS = 170


def clean_environment():
    """Ours, without what would point a test at a developer's own servers and paid models."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "ROTA_CACHE_DIR"
        or not (name.startswith(("ROTA_", "OTEL_")) or name.endswith("_API_KEY"))
    }


class Stack:
    """`with Stack(scale={"runner": 2}, env={...}) as stack:`. `stack.smtp` gets its mail."""

    def __init__(self, scale=None, env=None, command=ROTA):
        self.smtp = SmtpServer()
        self._folder = Path(tempfile.mkdtemp(prefix="rota-stack-"))
        self.data_dir = self._folder / "data"
        self.port = free_port(span=2)
        self.command = [*command, "up", f"--data-dir={self.data_dir}", f"--port={self.port}"]
        self.command += [f"--scale={name}={count}" for name, count in (scale or {}).items()]
        mail = {"ROTA_SMTP_URL": self.smtp.url, "ROTA_MAIL_FROM": "rota@example.com"}
        self.env = clean_environment() | mail | {"ROTA_LEASE_SECONDS": "5"} | (env or {})
        self.process = None

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
            stack.enter_context(self.smtp)
            stack.callback(self.stop)
            self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self):
        with (self._folder / "output").open("ab") as output:
            self.process = subprocess.Popen(
                self.command,
                env=self.env,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        eventually(lambda: self.info, "rota up to be ready", START_SECONDS)

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)

    @property
    def info(self):
        """What rota.json says now."""
        if self.process.poll() is not None:
            raise RuntimeError(f"rota up exited with {self.process.returncode}:\n{self.output}")
        try:
            return json.loads((self.data_dir / "rota.json").read_text())
        except FileNotFoundError:
            return {}

    @property
    def output(self):
        return (self._folder / "output").read_text(errors="replace")

    def pids(self, name):
        return self.info["pids"][name]

    def kill(self, name, how=signal.SIGKILL):
        """End the first process of that name, and wait until another has been started."""
        before = self.pids(name)
        os.kill(before[0], how)
        eventually(lambda: set(self.pids(name)) - set(before), f"another {name}")

    def account(self, **fields):
        """A new account. `fields` are those of POST /v1/accounts."""
        return Account(self.info["api_url"], self.info["operator_token"], **fields)


@pytest.fixture(scope="session")
def stack(pytestconfig):
    """Shared by all tests, so a test that breaks something makes a `Stack` of its own."""
    with ExitStack() as held:
        env = {}
        if pytestconfig.getoption("containers"):
            env["ROTA_DATABASE_URL"] = held.enter_context(postgres_container())
            env["ROTA_NATS_URL"] = held.enter_context(nats_container())
        yield held.enter_context(Stack(env=env))


@pytest.fixture
def account(stack):
    """A new account on the shared stack, as its first admin."""
    with stack.account() as created:
        yield created
        # Its schedules and inboxes would keep the stack busy for the rest of the session.
        for routine in created.items("/v1/routines"):
            if routine["state"] == "active":
                created.http.post(f"/v1/routines/{routine['id']}/pause")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    for value in getattr(item, "funcargs", {}).values() if report.failed else ():
        if isinstance(value, Stack):
            report.sections.append(("rota up", "\n".join(value.output.splitlines()[-40:])))
    return report
