"""One Postgres and one NATS for the whole session, and a clean share of each for every test."""

import asyncio
import secrets
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nats
import psycopg
import pytest

from rota_cli.embedded.nats import Nats
from rota_cli.embedded.ports import free_port
from rota_cli.embedded.postgres import Postgres
from rota_cli.supervisor.children import Children


def pytest_addoption(parser):
    parser.addoption(
        "--containers", action="store_true", help="run Postgres and NATS with testcontainers"
    )


@contextmanager
def embedded(kind, **options):
    """Run a server of a test's own: `with embedded(Nats) as server: server.url`."""
    with tempfile.TemporaryDirectory(prefix="rota-test-") as folder, Children() as children:
        server = kind(Path(folder) / kind.name, free_port(), secrets.token_hex(8), **options)
        children.start(server)
        yield server


@contextmanager
def postgres_container():
    from testcontainers.community.postgres import PostgresContainer

    with PostgresContainer("postgres:18", driver=None) as container:
        yield container.get_connection_url()


@contextmanager
def nats_container():
    from testcontainers.community.nats import NatsContainer

    with NatsContainer("nats:2.15", jetstream=True) as container:
        yield container.nats_uri()


@contextmanager
def new_database(server_url, template="template0"):
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    yield urlsplit(server_url)._replace(path=name).geturl()
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _session_server(config, kind, container):
    if config.getoption("containers"):
        with container() as url:
            yield url
    else:
        with embedded(kind) as server:
            yield server.url


@pytest.fixture(scope="session")
def postgres_server_url(pytestconfig):
    yield from _session_server(pytestconfig, Postgres, postgres_container)


@pytest.fixture(scope="session")
def nats_server_url(pytestconfig):
    yield from _session_server(pytestconfig, Nats, nats_container)


@pytest.fixture(scope="session")
def template_database(postgres_server_url):
    from rota.migrations import upgrade

    with new_database(postgres_server_url) as url:
        upgrade(url)
        yield urlsplit(url).path.lstrip("/")


@pytest.fixture
def database_url(postgres_server_url, template_database):
    """A database of this test's own, with Rota's tables and no rows."""
    with new_database(postgres_server_url, template_database) as url:
        yield url


@pytest.fixture
def empty_database_url(postgres_server_url):
    """A database of this test's own, with no tables."""
    with new_database(postgres_server_url) as url:
        yield url


@pytest.fixture
def nats_url(nats_server_url):
    """A bus with no streams."""

    async def delete_streams():
        async with await nats.connect(nats_server_url) as client:
            jetstream = client.jetstream(timeout=30)
            for stream in await jetstream.streams_info():
                await jetstream.delete_stream(stream.config.name)

    # In a thread, to leave alone the event loop that pytest-asyncio keeps for this one.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, delete_streams()).result()
    return nats_server_url
