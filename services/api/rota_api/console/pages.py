"""Routes that answer with a page, whatever goes wrong."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from rota.db import Unavailable
from rota.problems import Problem
from rota.text import storable
from rota_api.console import cookies, sessions, visits
from rota_api.console.frame import around
from rota_api.console.rendering import HEADERS, render

log = logging.getLogger(__name__)

Context = dict[str, Any]
Endpoint = Callable[[Request], Awaitable[Response]]


class Routes(list[Route]):
    def page[Reader: Callable[..., Awaitable[Context]]](
        self, path: str, template: str
    ) -> Callable[[Reader], Reader]:
        """For a member. The function takes the visit and the path's parts, and only reads."""

        def add(read: Reader) -> Reader:
            self.open("GET", path)(lambda request: member_page(request, template, read))
            return read

        return add

    def open(self, method: str, path: str) -> Callable[[Endpoint], Endpoint]:
        """For anyone. The function checks who is asking, if that matters."""

        def add(endpoint: Endpoint) -> Endpoint:
            async def answer(request: Request) -> Response:
                return await explaining(request, endpoint)

            self.append(Route(path, answer, methods=[method], include_in_schema=False))
            return endpoint

        return add


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303, HEADERS)


async def member_page(
    request: Request, template: str, read: Callable[..., Awaitable[Context]]
) -> Response:
    status, parts = 200, {name: storable(part) for name, part in request.path_params.items()}
    async with cookies.service_of(request).db.begin() as tx:
        visit = await visits.begin(tx, request)
        try:
            context = await read(visit, **parts)
        except Problem as problem:
            # A link in an email can be to another of the reader's accounts.
            accounts = await sessions.memberships(tx, visit.session.proven_email)
            template, status = "refused.html", problem.status
            context = {"problem": problem, "memberships": accounts}
        context |= await around(visit)
    return await render(template, context, status)


async def explaining(request: Request, endpoint: Endpoint) -> Response:
    try:
        return await endpoint(request)
    except Problem as refusal:
        problem = refusal
    except Unavailable:
        problem = Problem(503, "unavailable", "Rota cannot reach its database just now.")
    except Exception:
        log.exception("A page could not be written.")
        problem = Problem(500, "internal_error", "Something went wrong in Rota. It is in the log.")
    if problem.status == 401:
        wanted = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
        return redirect("/sign-in" if wanted == "/" else f"/sign-in?{urlencode({'next': wanted})}")
    return await render("sign_in/trouble.html", {"problem": problem}, problem.status)
