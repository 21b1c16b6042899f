"""IDs: a prefix that names the noun, then the time, then random digits. They sort by age."""

import random
import time
from datetime import datetime

# An ID is no secret, so the digits need only differ between processes.
_chance = random.Random()
_last_microsecond = 0


def new_id(prefix: str) -> str:
    global _last_microsecond
    _last_microsecond = max(time.time_ns() // 1000, _last_microsecond + 1)
    return f"{prefix}_{_last_microsecond:013x}{_chance.getrandbits(40):010x}"


def first_id_at(prefix: str, moment: datetime) -> str:
    """A bound that sorts after every earlier ID, so that a key serves as a time index."""
    return f"{prefix}_{min(max(0, int(moment.timestamp() * 1e6)), 16**13 - 1):013x}"
