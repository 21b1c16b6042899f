"""Making what a tool answered fit to be journalled and shown to a model."""

from collections.abc import Iterable

# About 12,000 tokens: room for several results in the smallest common context window.
RESULT_CHARACTERS = 50_000
# Anything shorter is as likely an ordinary word as a secret.
SHORTEST_SECRET = 6


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Servers echo credentials, in errors above all."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[secret]")
    return text


def shortened(text: str, limit: int = RESULT_CHARACTERS) -> str:
    if len(text) <= limit:
        return text
    return (
        f"{text[:limit]}\n[Cut short: these are the first {limit:,} of {len(text):,} characters.]"
    )
