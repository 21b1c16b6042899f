"""Time zones as people write them after a time: UTC, ET, "Berlin time", Europe/Berlin."""

import re

from rota.schedules.sentences.said import Unclear
from rota.schedules.sentences.vocabulary import any_of
from rota.schedules.zones import zone_names

_WORDS = {
    word: zone
    for zone, words in {
        "UTC": "utc gmt",
        "America/New_York": "et est edt eastern",
        "America/Chicago": "ct cdt central",
        "America/Denver": "mt mst mdt mountain",
        "America/Los_Angeles": "pt pst pdt pacific",
        "Europe/London": "bst uk",
        "Europe/Paris": "cet cest",
        "Europe/Athens": "eet eest",
        "Asia/Kolkata": "india",
        "Asia/Tokyo": "jst",
        "Asia/Seoul": "kst",
        "Asia/Singapore": "sgt",
        "Asia/Hong_Kong": "hkt",
        "Australia/Sydney": "aest aedt",
        "Pacific/Auckland": "nzst nzdt",
    }.items()
    for word in words.split()
}
# IST is India, Ireland or Israel; CST is Chicago, China or Cuba.
_SHARED = ("ist", "cst", "ast", "gst")
_AREAS = "africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc|us"
ZONE = (
    rf"(?:in )?(?:(?:utc|gmt) ?[+-] ?[0-9]{{1,2}}(?::?[0-9]{{2}})?|(?:{_AREAS})/[\w/+-]+"
    rf"|{any_of([*(set(_WORDS) - {'uk', 'india'}), *_SHARED])}(?: time)?"
    r"|(?:(?:new|los|san|sao|hong|buenos|mexico|kuala|tel) )?"
    r"(?!the |a |on |in )[a-z]+ time(?: ?zone)?)"
)


def zone_in(text: str) -> str | None:
    """None for the zone that the person is in."""
    name = re.sub(r"^in | time( ?zone)?$", "", text).replace(" ", "_")
    if name in ("my", "our", "local"):
        return None
    if offset := re.fullmatch(r"(?:utc|gmt)_?([+-])_?0?([0-9]{1,2})(?::?00)?", name):
        # These zones' names have their signs reversed.
        name = f"etc/gmt{'-' if offset[1] == '+' else '+'}{offset[2]}"
    known = zone_names()
    by_city = next((zone for key, zone in known.items() if key.endswith(f"/{name}")), None)
    if zone := _WORDS.get(name) or known.get(name) or by_city:
        return zone
    raise Unclear(f"“{text}” does not name one time zone. Use a name such as Europe/Berlin.")
