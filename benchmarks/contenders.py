"""Rota and its peers behind one interface. Each round gets a new database and new processes."""

import asyncio
import os
import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from urllib.parse import urlsplit

import httpx
import psycopg

from rota.bus import provision
from rota.db import Database
from rota.migrations import upgrade
from rota.service_names import SERVICES
from rota_cli.embedded.nats import Nats
from rota_cli.embedded.ports import HOST, free_port
from tests.support.servers import embedded, new_database
from tests.support.stack import ROTA, clean_environment
from tests.support.waiting import eventually
from tests.support.world import SECRET_KEY, World, settings_for

ACCOUNTS, LANES, DUE_AT_ONCE = 200, 600, 10_000
ROOMY = dict.fromkeys(
    ["webhook_calls_per_minute", "waiting_triggers", "event_runs_per_hour", "routines"], 10**9
)


@dataclass
class Running:
    database_url: str
    port: int
    paths: list[str]
    nats_url: str | None = None

    @cached_property
    def connection(self):
        return psycopg.connect(self.database_url, autocommit=True)

    def value(self, query):
        return self.connection.execute(query).fetchone()[0]


@contextmanager
def process(command, **variables):
    child = subprocess.Popen(command, env=clean_environment() | variables, stdin=subprocess.DEVNULL)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _name_of(database_url):
    return urlsplit(database_url).path.lstrip("/")


class Peer:
    """`front` is "web" for the usual FastAPI route, or "batched" for raw ASGI with batches."""

    def __init__(self, server_url, held, front="web"):
        self._server_url, self._front = server_url, front
        self.label = self.name if front == "web" else f"{self.name}, batched"
        self._template = held.enter_context(new_database(server_url))
        self._play(self._template, "setup")

    @contextmanager
    def running(self, *, workers=True, stamps="", prompt=False):
        """`prompt` tunes the worker for latency, not throughput."""
        with new_database(self._server_url, _name_of(self._template)) as url, ExitStack() as held:
            port = free_port()
            variables = {
                "BENCH_DATABASE_URL": url,
                "BENCH_PORT": str(port),
                "BENCH_STAMPS": str(stamps),
            }
            held.enter_context(process(self._command(self._front), **variables))
            if workers:
                poll = self.polls[prompt]
                held.enter_context(process(self._command("worker", poll), **variables))
            eventually(lambda: listens(port), f"{self.name} to listen")
            yield Running(url, port, [f"/hooks/{lane}" for lane in range(LANES)])

    @contextmanager
    def with_due_times(self, stamps, due):
        """Batched, the jobs are enqueued beforehand, which spares the peer its scheduler."""
        with new_database(self._server_url, _name_of(self._template)) as url:
            burst, is_scheduled = (DUE_AT_ONCE, LANES, due), self._front == "web"
            self._play(url, "schedule" if is_scheduled else "delay", *burst)
            _analyze(url)
            variables = {"BENCH_DATABASE_URL": url, "BENCH_STAMPS": str(stamps)}
            worker = self._command("worker", self.polls[True], *(burst if is_scheduled else ()))
            with process(worker, **variables):
                yield

    def is_drained(self, running):
        return not running.value(self.has_unfinished)

    def _command(self, *arguments):
        module = f"benchmarks.peers.{self.name.lower()}_peer"
        return [sys.executable, "-m", module, *map(str, arguments)]

    def _play(self, url, *arguments):
        environment = os.environ | {"BENCH_DATABASE_URL": url}
        subprocess.run(self._command(*arguments), env=environment, check=True)


class Dbos(Peer):
    name, polls, lead, settles = "DBOS", (0.1, 0.01), 30, 10
    stored = "SELECT count(*) FROM dbos.workflow_status"
    finished = f"{stored} WHERE status = 'SUCCESS'"
    has_unfinished = (
        "SELECT EXISTS (SELECT FROM dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING'))"
    )


class Procrastinate(Peer):
    name, polls, lead, settles = "Procrastinate", (0.1, 0.1), 15, 10
    stored = "SELECT count(*) FROM procrastinate_jobs"
    finished = f"{stored} WHERE status = 'succeeded'"
    has_unfinished = (
        "SELECT EXISTS (SELECT FROM procrastinate_jobs WHERE status IN ('todo', 'doing'))"
    )


class Rota:
    name = label = "Rota"
    lead, settles = 15, 2
    stored = "SELECT count(*) FROM triggers JOIN bodies ON trigger_id = id WHERE position > 0"
    finished = """
        SELECT count(*) FROM triggers t JOIN runs r ON r.id = t.run_id AND r.status = 'succeeded'
        WHERE r.id IN (SELECT run_id FROM messages) AND r.id IN (SELECT run_id FROM journal)
    """
    has_unfinished = """
        SELECT EXISTS (SELECT FROM intakes JOIN queues USING (routine_id)
                       WHERE taken - held < accepted)
            OR EXISTS (SELECT FROM runs WHERE status = 'running') OR EXISTS (SELECT FROM outbox)
    """

    def __init__(self, server_url, held):
        self._server_url, self._held = server_url, held

    @cached_property
    def webhooks(self):
        """A template database with three webhook routines in each account, and their paths."""
        return self._seed(LANES, {"kind": "webhook"})

    @cached_property
    def _schedules(self):
        yearly = {"kind": "cron", "expression": "0 0 0 1 1 *", "timezone": "UTC"}
        return self._seed(DUE_AT_ONCE, {"kind": "schedule", "schedule": yearly})

    @contextmanager
    def running(self, *, workers=True, stamps="", prompt=False):
        template, paths = self.webhooks
        services = SERVICES if workers else ("ingress",)
        with (
            new_database(self._server_url, _name_of(template)) as url,
            self.serving(url, paths, services, stamps) as running,
        ):
            yield running

    @contextmanager
    def with_due_times(self, stamps, seconds):
        with new_database(self._server_url, _name_of(self._schedules[0])) as url:
            due = datetime.fromtimestamp(seconds, UTC)
            edit = (
                "SET config = jsonb_set(config, '{start,schedule,expression}', to_jsonb(%s::text))"
            )
            expression = [f"{due.second} {due.minute} {due.hour} * * *"]
            with psycopg.connect(url) as connection:
                connection.execute(f"UPDATE routines {edit}", expression)
                connection.execute(f"UPDATE revisions {edit} WHERE config ? 'start'", expression)
                connection.execute("UPDATE due_times SET next_due_at = %s", [due])
            _analyze(url)
            with self.serving(url, [], SERVICES, stamps):
                yield

    @contextmanager
    def serving(self, url, paths, services=SERVICES, stamps="", **more):
        with embedded(Nats) as nats, ExitStack() as held:
            asyncio.run(provision(settings_for(url, nats.url)))
            variables = {"ROTA_DATABASE_URL": url, "ROTA_NATS_URL": nats.url, **more}
            variables |= {"ROTA_SECRET_KEY": SECRET_KEY, "BENCH_STAMPS": str(stamps)}
            ports, admin_ports = {name: free_port() for name in services}, []
            for name in services:
                command = [*ROTA, "serve", name]
                if stamps and name == "runner":
                    command = [sys.executable, "-m", "benchmarks.stamped_runner"]
                admin_ports.append(free_port())
                own = {"ROTA_PORT": str(ports[name]), "ROTA_ADMIN_PORT": str(admin_ports[-1])}
                held.enter_context(process(command, **variables, **own))
            for port in admin_ports:
                ready = f"http://{HOST}:{port}/readyz"
                eventually(lambda: listens(port) and httpx.get(ready, timeout=60).is_success)  # noqa: B023
            yield Running(url, ports["ingress"], paths, nats.url)

    def is_drained(self, running):
        return not running.value(self.has_unfinished) and not asyncio.run(_lag(running.nats_url))

    def _seed(self, count, start):
        url = self._held.enter_context(new_database(self._server_url))
        upgrade(url)
        paths = asyncio.run(_make_routines(url, count, start))
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("TRUNCATE outbox, ready")  # What making them left for the services.
        _analyze(url)
        return url, paths


async def _make_routines(url, count, start):
    db = Database(settings_for(url, "nats://unused"))
    caps = {"concurrent_runs": 3, "concurrent_scheduled_runs": 3}
    worlds = [await World(db).populate(**ROOMY, **caps) for _ in range(ACCOUNTS)]

    async def make(numbers):
        fields = {"batch_size": 1, "notify": "never"}
        return [
            await worlds[n % ACCOUNTS].routine(start, instruction=secrets.token_hex(50), **fields)
            for n in numbers
        ]

    made = await asyncio.gather(*(make(range(first, count, 4)) for first in range(4)))
    await db.close()
    tokens = [routine.webhook_token for share in made for routine in share]
    return [f"/hooks/{db.secrets.open(token)}" for token in tokens if token]


async def _lag(nats_url):
    import nats

    async with await nats.connect(nats_url) as client:
        jetstream = client.jetstream()
        streams = [stream.config.name for stream in await jetstream.streams_info()]
        consumers = [each for name in streams for each in await jetstream.consumers_info(name)]
    return sum(each.num_pending + each.num_ack_pending for each in consumers)


def _analyze(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
