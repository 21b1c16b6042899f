"""Child processes: started, replaced when they die, and never left behind."""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Self

from rota_cli.failure import Failure
from rota_cli.supervisor import watchdog

# Long enough for Postgres to replay its log after a crash on a slow disk.
READY_SECONDS = 180
# Long enough for a runner to hand its runs over.
GRACE_SECONDS = 25
TRIES_AT_START = 3
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# A child that lived this long was not failing to start, and is replaced at once.
STEADY_SECONDS = 5
LONGEST_PAUSE_SECONDS = 5


class Program(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def stop_signal(self) -> signal.Signals: ...

    def spawn(self) -> subprocess.Popen[bytes]: ...

    def is_ready(self, pid: int) -> bool: ...

    def last_words(self) -> str:
        """Say why it ended, or where to find out."""


@dataclass(eq=False)
class Child:
    program: Program
    process: subprocess.Popen[bytes] | None = None
    started_at: float = field(default_factory=time.monotonic)
    restart_at: float = 0
    deaths: int = 0
    early_deaths: int = 0  # In a row.


class Children:
    """Stops its children on leaving the `with` block, the last started first."""

    def __init__(self, *, hold: Sequence[int] = (), remove: Sequence[Path] = ()) -> None:
        """Should we be killed, `hold` stays open until the children are gone, and `remove` goes."""
        self._groups: list[list[Child]] = []
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__, *remove],
            stdin=subprocess.PIPE,
            bufsize=0,
            pass_fds=hold,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            # A frozen database would hold up the services that stop before it.
            for child in self._all():
                if child.process:
                    child.process.send_signal(signal.SIGCONT)
            while self._groups:
                self._stop(self._groups.pop())
        finally:
            self._watchdog.communicate()

    def start(self, *programs: Program) -> None:
        """Start the programs side by side, and return when all are ready."""
        waiting = [Child(program) for program in programs]
        self._groups.append(waiting)
        deadline = time.monotonic() + READY_SECONDS
        while True:
            self.replace_dead()
            waiting = [child for child in waiting if not _is_ready(child)]
            if not waiting:
                return
            for child in waiting:
                name = child.program.name
                if child.deaths >= TRIES_AT_START:
                    raise Failure(f"{name} does not start: {child.program.last_words()}")
                if time.monotonic() > deadline:
                    cause = child.program.last_words()
                    raise Failure(f"{name} is not ready after {READY_SECONDS} s: {cause}")
            time.sleep(0.05)

    def replace_dead(self) -> None:
        now = time.monotonic()
        for child in self._all():
            if child.process and (status := child.process.poll()) is not None:
                self._tell_watchdog(f"-{child.process.pid}")
                child.process = None
                child.deaths += 1
                steady = now - child.started_at > STEADY_SECONDS
                child.early_deaths = 0 if steady else child.early_deaths + 1
                pause = 0.1 * (2 ** min(child.early_deaths, 8) - 1)
                child.restart_at = now + min(pause, LONGEST_PAUSE_SECONDS)
                how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
                with suppress(OSError):  # A closed terminal is no reason to stop supervising.
                    print(f"rota up: {child.program.name} {how}", file=sys.stderr)
            if not child.process and now >= child.restart_at:
                with _stop_deferred():
                    child.process = child.program.spawn()
                    child.started_at = time.monotonic()
                    self._tell_watchdog(f"+{child.process.pid} {child.program.stop_signal.value}")

    def pids(self) -> dict[str, list[int]]:
        pids: dict[str, list[int]] = {child.program.name: [] for child in self._all()}
        for child in self._all():
            if child.process:
                pids[child.program.name].append(child.process.pid)
        return pids

    def _all(self) -> list[Child]:
        return [child for group in self._groups for child in group]

    def _stop(self, group: list[Child]) -> None:
        living = {child.process: child.program for child in group if child.process}
        for process, program in living.items():
            process.send_signal(program.stop_signal)
        deadline = time.monotonic() + GRACE_SECONDS
        for process in living:
            try:
                process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            self._tell_watchdog(f"-{process.pid}")

    def _tell_watchdog(self, line: str) -> None:
        assert self._watchdog.stdin
        with suppress(BrokenPipeError):
            self._watchdog.stdin.write(f"{line}\n".encode())


@contextmanager
def _stop_deferred() -> Iterator[None]:
    """A stop between starting a process and noting its ID would leave that process behind."""
    came: list[int] = []
    # Signals reach only the main thread. They are not blocked, as a child would inherit that.
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    handlers = {each: signal.signal(each, lambda n, _: came.append(n)) for each in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if came:
            signal.raise_signal(came[0])


def _is_ready(child: Child) -> bool:
    return child.process is not None and child.program.is_ready(child.process.pid)
