"""How often anyone may ask. Each replica counts by itself, so a refusal needs no database.

A token or session that has been accepted has an allowance of its own. Every other request draws
on its address's, and is given back if it proves to be someone's. So a flood of guesses is cut
short without shutting out the members who share its address.
"""

from collections import Counter
from functools import partial
from time import monotonic

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from rota.problems import Problem
from rota.secrets import hashed
from rota_api.console import cookies
from rota_api.http import errors

# In a minute.
MOST_KNOWN = 12_000
MOST_UNKNOWN = 600
# Proxies on these networks are believed about the client's address.
PROXIES = ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1", "fc00::/7"]
_MOST_REMEMBERED = 100_000
_FREE_PATHS = ("/healthz", "/static/")
_TRUST = "rota.trust"


def trust(request: Request) -> None:
    """Call once the request has shown a token or session that is good."""
    if action := request.scope.pop(_TRUST, None):
        action()


class RateLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._known: dict[str, None] = {}  # Hashes, the oldest first.
        self._counts: Counter[str] = Counter()
        self._minute_ends = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http" and not scope["path"].startswith(_FREE_PATHS):
            request = Request(scope)
            if refusal := self._count(request):
                answer = response = await errors.answer(request, refusal)
                response.headers["Retry-After"] = str(int(self._minute_ends - monotonic()) + 1)
        await answer(scope, receive, send)

    def _count(self, request: Request) -> Problem | None:
        if (now := monotonic()) >= self._minute_ends:
            self._counts, self._minute_ends = Counter(), now + 60
        credential = _credential(request)
        if credential and credential in self._known:
            who, most, whose = credential, MOST_KNOWN, "One token or session"
        else:
            who = request.client.host if request.client else ""
            most, whose = MOST_UNKNOWN, "Without signing in, one address"
            request.scope[_TRUST] = partial(self._trust, self._counts, who, credential)
        if self._counts[who] >= most:
            return Problem(429, "rate_limited", f"{whose} may make {most:,} requests a minute.")
        self._counts[who] += 1
        return None

    def _trust(self, counts: Counter[str], address: str, credential: str | None) -> None:
        counts[address] -= 1
        if credential:
            self._known[credential] = None
            if len(self._known) > _MOST_REMEMBERED:
                del self._known[next(iter(self._known))]


def _credential(request: Request) -> str | None:
    """The hash of the one that will be checked. No other may come to be trusted along with it."""
    path = request.scope["path"]
    if path.startswith("/v1/callbacks/"):
        return None
    token = request.headers.get("authorization") if path.startswith(("/v1/", "/mcp")) else None
    given = token or cookies.read(request, cookies.SESSION)
    return given and hashed(given)
