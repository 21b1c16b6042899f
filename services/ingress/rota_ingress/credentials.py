"""Keeps a call's credentials out of what is stored and shown to a model."""

import re
from functools import lru_cache
from typing import Any

_CREDENTIAL_HEADER = re.compile(
    r"auth(?!or(?!i[sz]ation))|cookie|token|secret|signature|hmac|passw|passphrase|credential"
    r"|session|jwt|assertion|bearer|oidc|client-cert|(^|[-_])(sig|sign|hash|pass|pwd)($|[-_])"
    r"|(?<!idempotency-)(?<!event-)(?<!routing-)(?<!partition-)key($|[-_])"
)
_SCHEMES = ("Bearer ", "Basic ")
_CREDENTIAL_PARAMETER = re.compile(
    r"((access|auth|api)[-_]?)?token|api[-_]?key|(client[-_]?)?secret|password|signature|sig",
    re.IGNORECASE,
)


def safe_headers(headers: dict[str, str], secrets: tuple[str, ...]) -> dict[str, str]:
    """`secrets` has the URL's token too, which proxies copy into headers such as X-Original-URI."""
    # Most calls carry none, and a search of all the values costs less than a look at each.
    values = "\n".join(headers.values())
    found = [text for text in _SCHEMES + secrets if text in values]
    if not found and not any(map(_names_a_credential, headers)):
        return headers.copy()
    return {
        name: value
        for name, value in headers.items()
        if not (_names_a_credential(name) or value.startswith(_SCHEMES))
        and not (found and any(secret in value for secret in secrets))
    }


def safe_query(query: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in query.items() if not _CREDENTIAL_PARAMETER.fullmatch(name)
    }


@lru_cache(maxsize=512)
def _names_a_credential(header: str) -> bool:
    return _CREDENTIAL_HEADER.search(header) is not None
