"""What the inbox's provider said of an email's From, in the topmost Authentication-Results."""

import re

from rota.inboxes.addresses import Address
from rota.inboxes.filters import sender_matches
from rota.inboxes.headers import Headers

_TOKEN = re.compile(r'\\.|"(?:[^"\\]|\\.)*+"|[^"()\\]+|.')
_RESULT = re.compile(r"(?:^|;)\s*+dmarc\s*+=\s*+(\w+)([^;]*)")
_CHECKED = re.compile(r"header\.from\s*+=\s*+(?:[^\s@]*+@)?([\w.-]+)")


def result(headers: Headers, authors: list[Address]) -> str | None:
    """The sender chooses what the field's comments and quoted strings repeat.

    So those give no result, and a failure wins over any other.
    """
    field = headers["authentication-results"].lower()
    found = _RESULT.findall(_without_comments(field))
    # A stray bracket or quote in the sender's envelope can make the rest look like a comment.
    if any(verdict == "fail" for verdict, _ in found or _RESULT.findall(field)):
        return "fail"
    if not found:
        return None
    verdict, details = found[-1]
    return "fail" if _is_about_another(details, headers, authors) else str(verdict)


def _without_comments(field: str) -> str:
    kept, depth = [], 0
    for token in _TOKEN.findall(field):
        depth = max(0, depth + (token == "(") - (token == ")"))
        kept.append(" " if depth or token[0] in '")' else token)
    return "".join(kept)


def _is_about_another(details: str, headers: Headers, authors: list[Address]) -> bool:
    """Whether From can be read in two ways, and the provider checked the other address."""
    checked = _CHECKED.search(details)
    if not checked or all(sender_matches(each.address, [checked[1]]) for each in authors):
        return False
    # A group that rewrites From leaves no trace there of the domain that was checked.
    written = re.findall(r"@\s*+([\w.-]+)", ",".join(headers.all("from")).lower())
    return any(f".{domain}".endswith(f".{checked[1]}") for domain in written)
