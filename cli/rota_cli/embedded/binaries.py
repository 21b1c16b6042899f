"""Where the servers' programs are kept: one cache for every data directory of a user."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from rota_cli.failure import Failure

POSTGRES_MAJOR = "18"


def cache_dir() -> Path:
    if chosen := os.environ.get("ROTA_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    if os.geteuid() == 0:
        # Postgres refuses to run as root, and nobody else can read root's home.
        return Path("/var/cache/rota")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rota"


def postgres_bin() -> Path:
    """Return the folder that holds `postgres`, `initdb`, `psql` and `pg_dump`."""
    return _installed("postgres", f"postgres-{POSTGRES_MAJOR}") / "bin"


def nats_server() -> Path:
    return Path(shutil.which("nats-server") or _installed("nats", "nats") / "bin" / "nats-server")


def _installed(server: str, folder: str) -> Path:
    prefix = cache_dir() / folder
    # The programs have their prefix compiled in, so it cannot be built aside and then renamed.
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with prefix.with_suffix(".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"Waiting for another download of {folder}", file=sys.stderr)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                _download(server, prefix, lock.fileno())
                complete.touch()
    except OSError as error:
        raise Failure(
            f"Cannot keep the servers in {prefix.parent}: {error.strerror}. "
            "Set ROTA_CACHE_DIR to a folder that you can write to."
        ) from error
    finally:
        os.umask(umask)
    return prefix


def _download(server: str, prefix: Path, lock: int) -> None:
    # In its own process, so that the solver's memory is given back afterwards.
    command = [sys.executable, "-P", "-m", "rota_cli.embedded.download", server, str(prefix)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, pass_fds=[lock])
    if done.returncode:
        raise Failure(done.stdout.strip() or f"The download of {server} was interrupted.")
