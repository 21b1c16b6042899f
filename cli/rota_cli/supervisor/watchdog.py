"""Stops the supervisor's children if it is killed before it can.

It reads `+PID SIGNAL` and `-PID` lines until the supervisor's end of the pipe closes. It is run as
a bare script, and imports little, to stay at a few megabytes.
"""

import os
import signal
import sys
import time

GRACE_SECONDS = 5


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def main(files_to_remove: list[str]) -> None:
    children: dict[int, int] = {}
    for line in sys.stdin:
        pid, *stop_signal = map(int, line.split())
        if pid > 0:
            children[pid] = stop_signal[0]
        else:
            children.pop(-pid, None)
    for path in filter(os.path.exists, files_to_remove):
        os.remove(path)
    for pid, number in children.items():
        _send(pid, number)
        _send(pid, signal.SIGCONT)
    alive, deadline = list(children), time.monotonic() + GRACE_SECONDS
    while (alive := [pid for pid in alive if _send(pid, 0)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    for pid in alive:
        _send(pid, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
