import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nats
import psutil
import psycopg
import pytest

from rota_cli.embedded import binaries
from rota_cli.embedded.nats import Nats
from rota_cli.embedded.ports import free_port
from rota_cli.embedded.postgres import Postgres
from rota_cli.failure import Failure
from rota_cli.supervisor.children import Children
from tests.support.servers import embedded
from tests.support.waiting import eventually


@pytest.fixture
def postgres(tmp_path):
    """Under a folder that only its owner can enter, as root's home is."""
    tmp_path.chmod(0o700)
    yield Postgres(tmp_path / "my data" / "postgres", free_port(), "sesame")
    shutil.rmtree(tmp_path / "my data")


def value(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()[0]


def test_postgres_is_durable_speaks_unicode_and_wants_its_password(postgres):
    with Children() as children:
        children.start(postgres)

        assert value(postgres.url, "SHOW fsync") == "on"
        assert value(postgres.url, "SHOW synchronous_commit") == "on"
        assert value(postgres.url, "SELECT lower('ÅЖ')") == "åж"
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(postgres.url.replace("sesame", "barley"))


def test_postgres_recovers_from_kill_9_though_a_backend_outlives_it(postgres):
    with Children() as children:
        children.start(postgres)
        with psycopg.connect(postgres.url) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 7 AS number")
        client = psycopg.connect(postgres.url)
        # Frozen, it cannot notice that the postmaster has gone, any more than a busy one would.
        backend = psutil.Process(client.info.backend_pid)
        backend.suspend()
        [postmaster] = children.pids()["postgres"]

        os.kill(postmaster, signal.SIGKILL)

        def replaced():
            children.replace_dead()
            pids = children.pids()["postgres"]
            return pids and pids != [postmaster] and postgres.is_ready(pids[0])

        eventually(replaced, "a new postmaster")
        assert value(postgres.url, "SELECT number FROM kept") == 7
        client.close()


def test_a_server_that_cannot_start_says_why(postgres):
    postgres.settings["shared_buffers"] = "plenty"

    with Children() as children, pytest.raises(Failure, match='"shared_buffers": "plenty"'):
        children.start(postgres)


async def test_nats_has_jetstream_and_wants_its_password():
    with embedded(Nats) as server:
        async with await nats.connect(server.url) as client:
            assert (await client.jetstream().account_info()).streams == 0
        with pytest.raises(nats.errors.Error, match="Authorization"):
            await nats.connect(server.url.replace(server.password, "no"), allow_reconnect=False)


def test_first_starts_at_once_download_once_and_redo_an_interrupted_download(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTA_CACHE_DIR", str(tmp_path))
    (tmp_path / "postgres-18/half").mkdir(parents=True)
    downloads = []

    def download(server, prefix, lock):
        downloads.append(server)
        subprocess.run([sys.executable, "-c", ""], check=True)  # Time for the others to arrive.
        (prefix / "bin").mkdir(parents=True)

    monkeypatch.setattr(binaries, "_download", download)

    with ThreadPoolExecutor(4) as starts:
        found = list(starts.map(lambda _: binaries.postgres_bin().exists(), range(4)))

    assert found == [True] * 4 and downloads == ["postgres"]
    assert not (tmp_path / "postgres-18/half").exists()
