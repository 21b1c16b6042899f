"""The console's cookies, and what keeps another site from acting with them."""

import hmac
import json
import time
from datetime import timedelta
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from rota import problems
from rota.secrets import WrongKey, hashed
from rota.service import Service

SESSION = "session"
# How long a person may take at an identity or mail provider before coming back.
_TRIP_LASTS = timedelta(minutes=15)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def read(request: Request, name: str) -> str | None:
    return request.cookies.get(_full_name(request, name)) or None


def write(request: Request, response: Response, name: str, value: str, lasts: timedelta) -> None:
    response.set_cookie(
        _full_name(request, name),
        value,
        max_age=int(lasts.total_seconds()),
        httponly=True,
        secure=_is_secure(request),
        samesite="lax",  # A link in an approval email must arrive signed in.
    )


def clear(request: Request, response: Response, name: str) -> None:
    write(request, response, name, "", timedelta())


def csrf_token(request: Request) -> str:
    """Only someone who knows the session's cookie, or was sent one of its pages, has this."""
    return hashed(f"csrf:{read(request, SESSION)}")


def session_hash(request: Request) -> str | None:
    """The key of the request's session. A request that could change something must prove itself."""
    token = read(request, SESSION)
    if token is None:
        return None
    if request.method not in ("GET", "HEAD"):
        given = request.headers.get("x-csrf-token", "")
        if not hmac.compare_digest(given.encode(), csrf_token(request).encode()):
            raise problems.forbidden("This page belongs to an earlier sign-in. Reload it.")
    return hashed(token)


def refuse_other_sites(request: Request) -> None:
    """For the forms that come before a session: nobody may sign a visitor in as someone else."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site:
        is_ours = site in ("same-origin", "none")
    else:  # Browsers send that header only over HTTPS and to the machine itself.
        hosts = (request.headers.get("host"), service_of(request).settings.public_url.split("/")[2])
        is_ours = origin is None or origin.partition("://")[2] in hosts
    if not is_ours:
        raise problems.forbidden("That form was sent from another site.")


def begin_trip(request: Request, response: Response, name: str, **kept: Any) -> None:
    """Keep what only this browser's return from a provider may claim. It includes a `state`."""
    kept["until"] = time.time() + _TRIP_LASTS.total_seconds()
    sealed = service_of(request).db.secrets.seal(json.dumps(kept))
    write(request, response, name, sealed, _TRIP_LASTS)


def end_trip(request: Request, name: str) -> dict[str, Any]:
    try:
        kept: dict[str, Any] = json.loads(
            service_of(request).db.secrets.open(read(request, name) or "")
        )
    except WrongKey:
        kept = {"state": "", "until": 0}
    state = request.query_params.get("state", "")
    if kept["until"] < time.time() or not hmac.compare_digest(hashed(state), hashed(kept["state"])):
        raise problems.Problem(
            400, "invalid", "That took too long, or began in another browser. Start again."
        )
    return kept


def _is_secure(request: Request) -> bool:
    return service_of(request).settings.public_url.startswith("https:")


def _full_name(request: Request, name: str) -> str:
    # A browser lets no other host, not even a sibling, set a cookie with this prefix.
    return f"__Host-rota_{name}" if _is_secure(request) else f"rota_{name}"
