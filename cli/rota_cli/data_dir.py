"""The data directory: where `rota up` keeps its servers' files, and tells clients how to call."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from rota_cli.failure import Failure

# After `rota up` is killed, its watchdog holds the lock while it stops the children.
LOCK_WAIT_SECONDS = 15


def usual_path() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "rota"


@dataclass(frozen=True)
class DataDir:
    path: Path

    @classmethod
    def at(cls, path: Path | None = None) -> DataDir:
        chosen = path or Path(os.environ.get("ROTA_DATA_DIR") or usual_path())
        return cls(chosen.expanduser().absolute())

    @property
    def info_file(self) -> Path:
        """Addresses, tokens and process IDs; there only while `rota up` is ready."""
        return self.path / "rota.json"

    @property
    def secrets_file(self) -> Path:
        """The keys, passwords and ports that outlast a restart."""
        return self.path / "secrets.json"

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Keep any other `rota up` out for as long as the yielded descriptor is open."""
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            lock = (self.path / "up.lock").open("a+")
        except OSError as error:
            raise Failure(f"Cannot use {self.path} for data: {error.strerror}.") from error
        with lock:
            self._acquire(lock)
            lock.truncate(0)
            print(os.getpid(), file=lock, flush=True)
            yield lock.fileno()

    def _acquire(self, lock: IO[str]) -> None:
        import psutil

        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                owner = lock.read().strip()
            try:
                alive = psutil.Process(int(owner)).status() != psutil.STATUS_ZOMBIE
            except psutil.Error, ValueError:
                alive = False
            if alive or time.monotonic() > deadline:
                raise Failure(
                    f"Another `rota up` (process {owner}) is using {self.path}. "
                    "Stop it, or choose another --data-dir."
                )
            time.sleep(0.1)


def secret_keys(kept: dict[str, Any]) -> str:
    """A chosen key comes first and encrypts. Ours follows, to read what was stored before it."""
    return ",".join(filter(None, [os.environ.get("ROTA_SECRET_KEY"), kept["secret_key"]]))


def read(path: Path) -> dict[str, Any]:
    """Return the file's content, or nothing if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise Failure(f"Cannot read {path}: {error}") from error


def write(path: Path, content: dict[str, Any]) -> None:
    """Replace the file in one step, for its owner's eyes only."""
    draft = path.with_suffix(".new")
    draft.touch(0o600)
    with draft.open("w") as file:
        json.dump(content, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
