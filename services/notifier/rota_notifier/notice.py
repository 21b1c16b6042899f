"""A notice: what is to be said, and to whom."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

# These raise a browser notification. `failed` includes a spent budget.
URGENT = ("failed", "paused", "approval")


@dataclass
class Notice:
    cause: str
    account_id: str
    title: str
    text: str
    path: str  # The console page that it is about.
    button: str
    member_ids: list[str | None] = field(default_factory=list)
    is_mailed: bool = True
    needs_admins: bool = False
    routine_id: str | None = None
    run_id: str | None = None
    approval_id: str | None = None
    sealed_link: str | None = None  # In place of the path. Such a notice is only mailed.
    items: list[Notice] = field(default_factory=list)  # What a digest lists.
    hops: int = 0  # Of the run.
    traceparent: str | None = None

    def content(self) -> dict[str, Any]:
        """What a delivery keeps of it."""
        said = {"cause": self.cause, "title": self.title, "text": self.text, "hops": self.hops}
        items = [item.content() for item in self.items]
        return said | {"path": self.path, "button": self.button, "items": items}


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local(moment: datetime, zone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(zone)):%a %d %b at %H:%M} ({zone})"


def spoken(span: timedelta) -> str:
    seconds = int(span.total_seconds())
    units = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
    return next(
        counted(seconds // size, unit) for unit, size in units.items() if not seconds % size
    )
