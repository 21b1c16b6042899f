"""What a connection's settings must satisfy, beyond their shape."""

import re
from typing import Any
from urllib.parse import urlsplit

from rota.checks import addresses
from rota.checks.faults import Body, Faults
from rota.connections import CONNECTION, Connection
from rota.db import Transaction

# The settings that say where a secret is sent.
_DESTINATIONS = {
    "model": ("protocol", "base_url"),
    "mcp": ("url",),
    "http": ("base_url",),
    "imap": ("host", "port", "security", "verify_tls", "oauth_provider"),
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,128}", re.ASCII)
_HOST = re.compile(r"[^\s/@:\\]{1,253}|[0-9a-fA-F:.]{2,45}")
_SMTP_SCHEMES = ("smtp", "smtp+starttls", "smtps")


async def checked(tx: Transaction, faults: Faults) -> Connection | None:
    config = faults.read(CONNECTION)
    kind = faults.sound("kind")
    if kind is None:
        return None
    for field in ("url", "base_url"):
        await addresses.check_url(tx, faults, field)
        url = faults.sound(field)
        if url and kind != "slack" and "@" in urlsplit(url.strip()).netloc:
            faults.add(field, "This URL is shown to others, so it cannot hold a password.")
    addresses.check_signing_secret(faults, "secret")
    _check_headers(faults)
    if kind == "model" and ":" in (faults.sound("name") or ""):
        faults.add("name", "A model connection's name has no colon: one ends it in NAME:MODEL.")
    if kind in ("gmail", "outlook") and faults.sound("refresh_token") == "":
        faults.add("refresh_token", "This is required.")
    if kind == "imap":
        await _check_imap(tx, faults)
    return config


def check_secrets_stay(
    faults: Faults, old: Connection, new: Connection, given: Body, is_own: bool
) -> None:
    """Whoever points a connection elsewhere must know its secrets, or would be sent them."""
    fields = list(_DESTINATIONS.get(old.kind, ()))
    if old.kind == "imap" and not is_own:
        fields += ["username", "folder"]  # Its member shared one folder, not the whole mailbox.
    if new.kind == "imap" and new.oauth_provider and new.smtp_url:
        fields.append("smtp_url")  # The same token signs in there.
    for field in fields:
        if _place(getattr(old, field)) != _place(getattr(new, field)):
            for secret in sorted(old.secret_fields - {"smtp_url"}):
                if getattr(old, secret) and secret not in given:
                    faults.add(secret, f"Give this again when you change {field}.")


def _place(setting: Any) -> Any:
    if isinstance(setting, str) and "://" in setting:
        return urlsplit(setting.lower())[:2]
    return setting


def _check_headers(faults: Faults) -> None:
    for name, value in (faults.sound("headers") or {}).items():
        if not _HEADER_NAME.fullmatch(name):
            faults.add("headers", "A header's name has no spaces or colon, such as X-Api-Key.")
        elif not (value.isascii() and value.strip().isprintable()):
            faults.add(f"headers.{name}", "A header's value is one line of ASCII text.")


async def _check_imap(tx: Transaction, faults: Faults) -> None:
    hosts = {}
    if (host := faults.sound("host")) is not None:
        if _HOST.fullmatch(host.strip()):
            hosts["host"] = host.strip()
        else:
            faults.add("host", "Give the host alone, such as imap.example.com.")
    if url := faults.sound("smtp_url"):
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in _SMTP_SCHEMES and parts.port != 0
        except ValueError:
            is_valid = False
        if is_valid and parts.hostname:
            hosts["smtp_url"] = parts.hostname
        else:
            faults.add("smtp_url", "Write it as smtps://, smtp+starttls:// or smtp://host:port.")
    await addresses.check_hosts(tx, faults, hosts)
    for field in ("username", "password", "folder"):
        if re.search("[\r\n]", faults.sound(field) or ""):
            faults.add(field, "This is one line.")
    if faults.sound("oauth_provider"):
        if faults.sound("password"):
            faults.add("password", "An inbox that signs in by OAuth has no password.")
        if not faults.sound("refresh_token"):
            faults.add("refresh_token", "An inbox that signs in by OAuth needs this.")
    elif not faults.sound("password"):
        faults.add("password", "Give a password, or else oauth_provider and refresh_token.")
