"""An embedded Postgres, as durable as any other: fsync and synchronous_commit stay on."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from rota_cli.embedded.binaries import postgres_bin
from rota_cli.embedded.ports import HOST
from rota_cli.embedded.server import Server
from rota_cli.failure import Failure

SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "timezone": "UTC",
    # Room for a few replicas of each service, each with a pool.
    "max_connections": "300",
    "shared_buffers": "256MB",
    "max_wal_size": "2GB",
    # Queue tables fill with dead rows in seconds, and the default is to look once a minute.
    "autovacuum_naptime": "5s",
    "random_page_cost": "1.1",
    "jit": "off",
    "log_checkpoints": "off",
    # A failed statement's values may be users' data.
    "log_error_verbosity": "terse",
}


@dataclass
class Postgres(Server):
    settings: dict[str, str] = field(default_factory=dict)

    name = "postgres"
    # Postgres's "fast" shutdown. On SIGTERM it would wait for every client to leave.
    stop_signal = signal.SIGINT

    @property
    def url(self) -> str:
        return f"postgresql://rota:{self.password}@{HOST}:{self.port}/rota"

    def spawn(self) -> subprocess.Popen[bytes]:
        if not self.folder.exists():
            self._create()
        _hand_over(self.folder)
        self._kill_strays("postgres")
        self._forget_dead_postmaster()
        settings = SETTINGS | self.settings | {"port": str(self.port)}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        command = [str(postgres_bin() / "postgres"), "-D", _as_seen_from(self.folder), *flags]
        try:
            return self._launch(command, **_process_options())
        except PermissionError as error:
            raise _unreadable() from error

    def is_ready(self, pid: int) -> bool:
        lines = self._pid_file_lines()
        return lines[:1] == [str(pid)] and "ready" in lines[7:]

    def _create(self) -> None:
        # Made aside and renamed, so that an interrupted first start leaves no half of a database.
        draft = self.folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(0o700, parents=True)
        _hand_over(draft)
        # The built-in locale folds the case of every script alike on every system.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin"]
        locale += ["--builtin-locale=C.UTF-8"]
        _run(draft, ["initdb", "--username=rota", "--auth=reject", *locale])
        (draft / "pg_hba.conf").write_text(f"host all,replication all {HOST}/32 scram-sha-256\n")
        statements = f"ALTER ROLE rota PASSWORD '{self.password}'\nCREATE DATABASE rota\n"
        _run(draft, ["postgres", "--single", "--exit_on_error=on"], ["postgres"], statements)
        draft.rename(self.folder)

    def _forget_dead_postmaster(self) -> None:
        """Postgres takes a zombie, or any process that was given the old ID, for a live server."""
        try:
            process = psutil.Process(int(self._pid_file_lines()[0]))
            if process.name() == "postgres" and process.status() != psutil.STATUS_ZOMBIE:
                return
        except psutil.Error, IndexError, ValueError:
            return
        (self.folder / "postmaster.pid").unlink(missing_ok=True)

    def _pid_file_lines(self) -> list[str]:
        try:
            text = (self.folder / "postmaster.pid").read_text()
        except FileNotFoundError:
            return []
        return [line.strip() for line in text.splitlines()]


def _run(folder: Path, command: list[str], last: list[str] | None = None, stdin: str = "") -> None:
    program, *flags = command
    try:
        done = subprocess.run(
            [postgres_bin() / program, *flags, "-D", _as_seen_from(folder), *(last or [])],
            cwd=folder,
            input=stdin,
            capture_output=True,
            text=True,
            **_process_options(),
        )
    except PermissionError as error:
        raise _unreadable() from error
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0]
        raise Failure(f"Could not create a database in {folder.parent}: {cause}")


def _stand_in() -> pwd.struct_passwd | None:
    """Return the user who runs Postgres in place of root, whom it refuses."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def _process_options() -> dict[str, Any]:
    # None of our environment: it holds model keys, and maybe PG* variables for another server.
    options: dict[str, Any] = {"env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if user := _stand_in():
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    return options


def _hand_over(folder: Path) -> None:
    """Give the folder to the stand-in. A copy that root made of it belongs to root."""
    if (user := _stand_in()) and folder.stat().st_uid != user.pw_uid:
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    folder.chmod(0o700)


def _as_seen_from(folder: Path) -> str:
    """Return the path by which a process started in the folder should name it.

    The stand-in may not pass through the folders above it, such as root's home. It is started
    inside, and Linux's link to the working directory leads there without passing through them.
    """
    return "/proc/self/cwd" if _stand_in() and sys.platform == "linux" else str(folder)


def _unreadable() -> Failure:
    return Failure(
        f"Postgres cannot be run from {postgres_bin()}. Set ROTA_CACHE_DIR to a folder that "
        "every user may read and run programs in."
    )
