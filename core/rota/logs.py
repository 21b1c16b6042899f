"""Structured logs on standard error. A record's `extra` becomes its fields."""

import logging
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

from rota.settings import Settings
from rota.text import storable

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class _Formatter(logging.Formatter):
    def __init__(self, service: str, as_json: bool) -> None:
        super().__init__()
        self._service, self._as_json = service, as_json

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {k: v for k, v in vars(record).items() if k not in _BUILT_IN}
        time = datetime.fromtimestamp(record.created, UTC)
        level, message = record.levelname.lower(), storable(record.getMessage())
        error = storable(self.formatException(record.exc_info)) if record.exc_info else None
        if self._as_json:
            head = {"time": time, "level": level, "service": self._service, "message": message}
            return to_json(
                head | fields | ({"error": error} if error else {}), fallback=str
            ).decode()
        pairs = "".join(f" {name}={value}" for name, value in fields.items())
        line = f"{time.astimezone():%H:%M:%S} {self._service:9} {level:7} {message}{pairs}"
        return f"{line}\n{error}" if error else line


def configure(service: str, settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(service, settings.log_format == "json"))
    # Libraries stay at warnings: below that they log URLs and headers, which hold secrets.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in ("rota", f"rota_{service}"):
        logging.getLogger(name).setLevel(settings.log_level.upper())
    # The pool prints a traceback for each connection that an outage breaks.
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)
