"""The ASGI application: the API's routes, then the console's."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import cache
from time import perf_counter

from fastapi import FastAPI
from prometheus_client import Counter, Histogram
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from rota import tracing
from rota.service import Service
from rota_api import assistants, console
from rota_api.http import errors, rates
from rota_api.http.route import Route
from rota_api.http.routes import ROUTES

REQUESTS = Counter("rota_api_requests_total", "API requests.", ["method", "route", "status"])
SECONDS = Histogram("rota_api_request_seconds", "Time taken to answer an API request.")


def application(service: Service) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        # FastAPI's own spans hold the path, and a callback's or sign-in link's path is a secret.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys(errors.EXPECTED, errors.answer),
    )
    app.state.service = service
    app.add_middleware(rates.RateLimit)
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=rates.PROXIES)
    app.add_route("/healthz", _healthy)
    by_path: defaultdict[str, dict[str, Route]] = defaultdict(dict)
    for route in ROUTES:
        by_path[f"/v1{route.path}"][route.method] = route
    for path, routes in by_path.items():
        app.add_route(path, _endpoint(service, path, routes), list(routes))
    app.add_route("/openapi.json", _openapi)
    app.router.add_route("/mcp", assistants.Endpoint(service))  # type: ignore[arg-type]
    console.install(app, service)
    return app


def _endpoint(
    service: Service, path: str, routes: dict[str, Route]
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        method, began = request.method.replace("HEAD", "GET"), perf_counter()
        try:
            with tracing.span(f"{method} {path}", request.headers.get("traceparent")):
                response = await routes[method].answer(service, request)
        except Exception as error:
            response = await errors.answer(request, error)
        REQUESTS.labels(method, path, response.status_code).inc()
        SECONDS.observe(perf_counter() - began)
        return response

    return endpoint


async def _healthy(_request: Request) -> Response:
    return PlainTextResponse("ok\n")


async def _openapi(_request: Request) -> Response:
    return Response(await asyncio.to_thread(_document), media_type="application/json")


@cache
def _document() -> bytes:
    from rota_api.http import openapi

    return to_json(openapi.document(ROUTES))
