"""Ports on the loopback address."""

import random
import socket

HOST = "127.0.0.1"
# Below the range that systems hand to outgoing connections, one of which could otherwise take a
# server's port in the moment that it restarts.
_CANDIDATES = range(15_000, 32_000)
_random = random.SystemRandom()
_handed_out: set[int] = set()


def why_taken(port: int, host: str = HOST) -> str | None:
    """Return the reason why nothing new can listen on the port, or None if it is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        return (error.strerror or str(error)).partition(" (")[0].lower()
    return None


def reserve(*ports: int) -> None:
    """Keep `free_port` away from ports that nothing listens on yet."""
    _handed_out.update(ports)


def free_port(preferred: int | None = None, *, span: int = 1) -> int:
    """Return the first of `span` free ports in a row, which this process never returns again."""
    first = preferred or _random.choice(_CANDIDATES)
    while any(port in _handed_out or why_taken(port) for port in range(first, first + span)):
        first = _random.choice(_CANDIDATES)
    reserve(*range(first, first + span))
    return first
