"""Keeps a call's credentials out of what is stored and shown to a model."""

import re
from functools import lru_cache
from typing import Any

_CREDENTIAL_HEADER = re.compile(
    r"auth(?!or(?!i[sz]ation))|cookie|token|secret|signature|hmac|passw|passphrase|credential"
    r"|session|jwt|assertion|bearer|oidc|client-cert|(^|[-_])(sig|sign|hash|pass|pwd)($|[-_])"
    r"|(?<!idempotency-)(?<!event-)(?<!routing-)(?<!partition-)key($|[-_])"
)
_CREDENTIAL_PARAMETER = re.compile(
    r"((access|auth|api)[-_]?)?token|api[-_]?key|(client[-_]?)?secret|password|signature|sig",
    re.IGNORECASE,
)


def safe_headers(headers: dict[str, str], secrets: tuple[str, ...]) -> dict[str, str]:
    """`secrets` has the URL's token too, which proxies copy into headers such as X-Original-URI."""
    safe = {
        name: value
        for name, value in headers.items()
        if not _names_a_credential(name) and not value.startswith(("Bearer ", "Basic "))
    }
    values = "\n".join(safe.values())
    for secret in secrets:
        if secret in values:
            safe = {name: value for name, value in safe.items() if secret not in value}
    return safe


def safe_query(query: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in query.items() if not _CREDENTIAL_PARAMETER.fullmatch(name)
    }


@lru_cache(maxsize=512)
def _names_a_credential(header: str) -> bool:
    return _CREDENTIAL_HEADER.search(header) is not None
