"""Puts the console's routes on the API's application."""

from fastapi import FastAPI
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from rota.problems import not_found
from rota.service import Service
from rota_api.console import oidc, pages, rendering
from rota_api.console.screens import (
    account,
    agents,
    approvals,
    connections,
    conversations,
    history,
    routines,
    sign_in,
    usage,
)
from rota_api.console.visits import Visit

_SCREENS = (
    sign_in,
    routines,
    history,
    approvals,
    conversations,
    agents,
    connections,
    usage,
    account,
)


def install(app: FastAPI, service: Service) -> None:
    app.state.identity_provider = oidc.Provider(service.settings)
    app.add_route("/static/{edition}/{name}", rendering.static_file, include_in_schema=False)
    for screen in _SCREENS:
        app.router.routes.extend(screen.routes)
    as_the_api = app.router.default

    async def unknown(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        is_browsing = request.method == "GET" and "text/html" in request.headers.get("accept", "")
        if not is_browsing or scope["path"].startswith("/v1"):
            return await as_the_api(scope, receive, send)
        page = await pages.explaining(request, lambda _: pages.member_page(request, "", _nothing))
        return await page(scope, receive, send)

    app.router.default = unknown


async def _nothing(_visit: Visit) -> pages.Context:
    raise not_found("page")
