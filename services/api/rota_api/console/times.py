"""Times as the viewer reads them: in their browser's zone, and relative to now."""

from contextlib import suppress
from contextvars import ContextVar
from datetime import date, datetime
from typing import NamedTuple
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from markupsafe import Markup
from starlette.requests import Request

from rota import problems
from rota.schedules import ScheduleError, zone_named
from rota.schedules.zones import zone_names


class Clock(NamedTuple):
    zone: ZoneInfo
    now: datetime

    def read(self, text: str | None) -> datetime | None:
        """A time that was typed into a filter."""
        if not text:
            return None
        with suppress(ValueError):
            typed = datetime.fromisoformat(text)
            if 1970 < typed.year < 9999:
                return typed if typed.tzinfo else typed.replace(tzinfo=self.zone)
        raise problems.Problem(422, "invalid", "Write a time such as 2030-06-04T16:00.")


# Set while a page is written, so that macros need not pass it down.
viewer: ContextVar[Clock] = ContextVar("viewer")


def zone_of(request: Request, otherwise: str) -> ZoneInfo:
    name = unquote(request.cookies.get("rota_zone", ""))
    with suppress(ScheduleError):
        return zone_named(name if name.lower() in zone_names() else otherwise)
    return ZoneInfo("UTC")


def day(value: date) -> str:
    return f"{value.day} {value:%b}"


def in_words(moment: datetime, seconds: bool = False) -> str:
    zone, now = viewer.get()
    local, today = moment.astimezone(zone), now.astimezone(zone).date()
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((local.date() - today).days)
    far = f"{local:%a} {day(local)}" if local.year == today.year else f"{day(local)} {local.year}"
    return f"{near or far}, {local:%H:%M:%S}" if seconds else f"{near or far}, {local:%H:%M}"


def when(moment: datetime, seconds: bool = False, capital: bool = False) -> Markup:
    text = in_words(moment, seconds)
    return _element(moment, text[0].upper() + text[1:] if capital else text)


def relative(moment: datetime) -> Markup:
    ahead = (moment - viewer.get().now).total_seconds()
    if abs(ahead) < 60:
        return _element(moment, "in under a minute" if ahead > 0 else "just now")
    minutes = round(abs(ahead) / 60)
    if minutes < 90:
        text = f"{minutes} min"
    else:
        text = f"{round(minutes / 60)} h" if minutes < 2880 else f"{round(minutes / 1440)} days"
    return _element(moment, f"in {text}" if ahead > 0 else f"{text} ago")


def span(seconds: float) -> str:
    if seconds < 1:
        return f"{max(0, seconds) * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def _element(moment: datetime, text: str) -> Markup:
    local = moment.astimezone(viewer.get().zone)
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        moment.isoformat(timespec="seconds"), f"{local:%Y-%m-%d %H:%M:%S %Z}", text
    )
