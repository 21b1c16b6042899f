"""One request to a webhook URL, as received."""

from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Call:
    method: str
    url: str
    """The public address with its query, as the sender wrote it."""
    headers: dict[str, str]
    query: dict[str, Any]
    raw: bytes
    """The body's bytes, which signatures cover."""
    body: Any
    now: float

    def field(self, *path: str | int) -> str | None:
        """The text at a path in the body, if the body has that shape."""
        value = self.body
        for step in path:
            if isinstance(value, dict):
                value = value.get(step)
            elif isinstance(value, list) and value and step == 0:
                value = value[0]
            else:
                return None
        return value if isinstance(value, str) else None

    def parameter(self, name: str) -> str | None:
        """A query parameter that is given exactly once."""
        value = self.query.get(name)
        return value if isinstance(value, str) else None

    def hops(self) -> int:
        """How many of Rota's own deliveries led to this call."""
        count = self.headers.get("rota-hops", "")
        return min(int(count[:9]), 999) if count.isascii() and count.isdigit() else 0


def read_headers(pairs: list[tuple[bytes, bytes]]) -> dict[str, str]:
    """The server has lower-cased the names. A repeated header's values are joined by commas."""
    headers: dict[str, str] = {}
    for raw_name, raw_value in pairs:
        name, value = raw_name.decode("latin-1"), raw_value.decode("utf-8", "backslashreplace")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers
