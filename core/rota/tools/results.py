"""Making what a tool answered fit to be journalled and shown to a model."""

from collections.abc import Iterable
from urllib.parse import quote

# About 12,000 tokens: room for several results in the smallest common context window.
RESULT_CHARACTERS = 50_000
# Anything shorter is as likely an ordinary word as a secret.
SHORTEST_SECRET = 6


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Servers echo credentials, in errors above all, and escape them in links and JSON."""
    forms = {
        form
        for secret in secrets
        if len(secret) >= SHORTEST_SECRET
        for form in (secret, quote(secret), quote(secret, safe=""), secret.replace("/", "\\/"))
    }
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "[secret]")
    return text


def shortened(text: str, limit: int = RESULT_CHARACTERS) -> str:
    if len(text) <= limit:
        return text
    return (
        f"{text[:limit]}\n[Cut short: these are the first {limit:,} of {len(text):,} characters.]"
    )
