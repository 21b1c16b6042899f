"""Time zones by name, and the one rule for daylight saving.

A clock time that does not exist runs at the instant the clocks change. One that happens twice
runs in its first pass, and in its second too if the schedule repeats through the day.
"""

import difflib
import zoneinfo
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from importlib import resources
from zoneinfo import ZoneInfo

from rota.schedules.errors import ScheduleError

# Replicas must agree on when the clocks change, so all read the pinned tzdata package
# and none its own machine's copy.
zoneinfo.reset_tzpath([])

DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()


@cache
def zone_names() -> dict[str, str]:
    """Every zone, by its name in lower case."""
    names = resources.files("tzdata").joinpath("zones").read_text().split()
    return {name.lower(): name for name in names if name != "Factory"}


def zone_named(name: str) -> ZoneInfo:
    """The IANA zone of this name, in any letter case. Its `key` is the proper spelling."""
    typed = name.strip().lower().replace(" ", "_")
    if typed in zone_names():
        return ZoneInfo(zone_names()[typed])
    near = [known for known in zone_names() if known.endswith(f"/{typed}")]
    near = near or difflib.get_close_matches(typed[:64], zone_names(), n=1, cutoff=0.8)
    hint = f"Did you mean {zone_names()[near[0]]}?" if near else "Use a name such as Europe/Berlin."
    raise ScheduleError(f"“{name}” is not a time zone. {hint}", "timezone")


def midnight(day: date) -> int:
    """Seconds from 1970 to the start of `day`, on a clock that never changes."""
    return (day.toordinal() - _EPOCH) * DAY


@dataclass(frozen=True, slots=True)
class Offsets:
    """A zone's distance from UTC, in seconds, `before` and `after` it changes at `change`."""

    before: int
    after: int
    change: int = 0


@lru_cache(maxsize=8192)
def offsets_on(day: date, zone: ZoneInfo) -> Offsets:
    """The offsets around a local day. No zone changes its clocks twice within three days."""

    def offset(instant: int) -> int:
        distance = datetime.fromtimestamp(instant, zone).utcoffset()
        return int(distance.total_seconds()) if distance else 0

    low, high = midnight(day) - DAY, midnight(day) + 2 * DAY
    before, after = offset(low), offset(high)
    if before == after:
        return Offsets(before, after)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if offset(middle) == before else (low, middle)
    return Offsets(before, after, high)


def instant_of(time: datetime, zone: ZoneInfo) -> int:
    """When a clock time first comes, or is jumped over, in seconds since 1970."""
    if time.tzinfo:
        return int(time.timestamp())
    # Clear of both ends of the calendar: people write 9999-12-31 for "never".
    offsets = offsets_on(min(max(time.date(), date(2, 1, 1)), date(9998, 1, 1)), zone)
    on_clock = int(time.replace(tzinfo=UTC).timestamp())
    if on_clock - offsets.before < offsets.change or offsets.before == offsets.after:
        return on_clock - offsets.before
    return max(on_clock - offsets.after, offsets.change)


def on_the_clock(time: datetime, zone: ZoneInfo) -> datetime:
    """What the zone's clocks show at `time`, in whole seconds."""
    local = time.astimezone(zone) if time.tzinfo else time
    return local.replace(tzinfo=None, microsecond=0, fold=0)
