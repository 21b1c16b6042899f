"""Every refusal and failure, as problem+json."""

import logging
from http import HTTPStatus

from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from rota.db import Unavailable
from rota.problems import Problem
from rota.secrets import WrongKey
from rota.text import storable

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
EXPECTED = (Problem, HTTPException, Unavailable, WrongKey, ClientDisconnect)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


def problem_of(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case HTTPException():
            status = HTTPStatus(error.status_code)
            return Problem(status, status.name.lower(), f"{status.description}.")
        case Unavailable():
            return Problem(503, "unavailable", "Rota cannot reach its database. Try again shortly.")
        case WrongKey():
            return Problem(503, "unavailable", str(error))
        case ClientDisconnect():
            return Problem(400, "bad_request", "The request was cut short.")
    log.error("A request failed.", exc_info=error)
    return Problem(500, "internal_error", "Rota failed. The operator's log has the cause.")


async def answer(_request: Request, error: Exception) -> Response:
    problem = problem_of(error)
    content: dict[str, object] = {
        "title": HTTPStatus(problem.status).phrase,
        "status": int(problem.status),
        "code": problem.code,
        "detail": storable(problem.detail),
    }
    if problem.status == 422:
        content["errors"] = [{"field": k, "message": v} for k, v in problem.errors.items()]
    headers = getattr(error, "headers", None) or _HEADERS.get(problem.status)
    return Response(to_json(content), problem.status, headers, MEDIA_TYPE)
