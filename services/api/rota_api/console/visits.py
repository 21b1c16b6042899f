"""A signed-in member's request for a page."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import BaseModel
from starlette.requests import Request

from rota.checks.caller import Caller
from rota.checks.faults import parsed
from rota.db import Row, Transaction
from rota.problems import Problem
from rota.text import storable
from rota_api import callers
from rota_api.console import cookies, sessions, times
from rota_api.views import Page

_ROWS = 30
# Of agents, members and the like, where a page offers them all to choose from.
_MOST_CHOICES = 1000


@dataclass(frozen=True)
class Visit:
    request: Request
    tx: Transaction
    caller: Caller
    session: Row
    clock: times.Clock

    @property
    def may_change(self) -> bool:
        return self.caller.role != "viewer"

    def query(self, name: str) -> str:
        return storable(self.request.query_params.get(name, "")).strip()

    def here(self, **changes: str | None) -> str:
        """This page's address, with some of its query changed."""
        query = {**self.request.query_params, **changes}
        kept = urlencode({name: value for name, value in query.items() if value})
        # Any path gets a page, and a browser reads `//host` or `/\host` as another site.
        path = quote(self.request.scope["path"].lstrip("/"))
        return f"/{path}?{kept}".removesuffix("?")

    def filters[Query: BaseModel](self, shape: type[Query], *names: str, **fixed: Any) -> Query:
        """One of the API's queries, from the named parts of this page's."""
        given: dict[str, Any] = {name: self.query(name) for name in ("cursor", *names)}
        for name in given.keys() & {"since", "until"}:
            given[name] = self.clock.read(given[name])
        return parsed(shape, {"limit": _ROWS} | {k: v for k, v in given.items() if v} | fixed)

    async def every[Query: BaseModel, T](
        self,
        listed: Callable[[Transaction, Caller, Query], Awaitable[Page[T]]],
        shape: type[Query],
        **fixed: Any,
    ) -> list[T]:
        """All pages of one of the API's lists."""
        found: list[T] = []
        cursor = None
        while len(found) < _MOST_CHOICES:
            page = await listed(self.tx, self.caller, shape(limit=200, cursor=cursor, **fixed))
            found += page.items
            if not (cursor := page.next_cursor):
                break
        return found


async def begin(tx: Transaction, request: Request) -> Visit:
    session = await sessions.find(tx, cookies.session_hash(request))
    if session is None:
        raise Problem(401, "unauthenticated", "Sign in first.")
    # A tab that was left open does not keep an account from going idle.
    is_use = request.url.path != "/live" and "x-rota-refresh" not in request.headers
    caller = await callers.of_session(tx, request, session, is_use)
    clock = times.Clock(times.zone_of(request, caller.timezone), tx.now)
    times.viewer.set(clock)
    return Visit(request, tx, caller, session, clock)
