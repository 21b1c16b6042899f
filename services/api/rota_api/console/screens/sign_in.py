"""Signing in by a link or at an identity provider, switching accounts, and signing out."""

import asyncio
import re
from datetime import timedelta
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response

from rota.db import Transaction
from rota.problems import Problem, not_found
from rota.text import storable
from rota_api.console import cookies, oidc, sessions, visits
from rota_api.console.pages import Routes, redirect
from rota_api.console.rendering import HEADERS, render
from rota_api.http import bodies

routes = Routes()

# A browser reads `//host`, `/\host` and either with a tab inside as another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")
_FORM_BYTES = 8192
# Longer than mailing a link takes, so the time of the answer does not say who is a member.
_ANSWER_SECONDS = 0.25
_SPENT = "That link has expired, or has been used. Ask for a new one."


def own_path(wanted: str | None) -> str:
    return wanted if wanted and _OWN_PATH.fullmatch(wanted) else "/routines"


@routes.open("GET", "/sign-in")
async def start(request: Request) -> Response:
    return await _start_page(request, request.query_params.get("next"))


@routes.open("POST", "/sign-in")
async def ask_for_link(request: Request) -> Response:
    cookies.refuse_other_sites(request)
    service = cookies.service_of(request)
    form = dict(parse_qsl((await bodies.content_of(request, _FORM_BYTES)).decode("latin-1")))
    email, next_path = storable(form.get("email", "")).strip().lower(), own_path(form.get("next"))
    if not service.settings.smtp_url:
        return await _start_page(request, next_path, "This Rota cannot send mail.", 409)
    if "@" not in email:
        return await _start_page(request, next_path, "Give your email address.", 422)
    pause = asyncio.ensure_future(asyncio.sleep(_ANSWER_SECONDS))
    async with service.db.begin() as tx:
        await sessions.mail_link(tx, email, next_path)
    await pause
    context = {"email": email, "next_path": next_path, "max_links": sessions.MAX_LINKS}
    return await render("sign_in/sent.html", context)


@routes.open("GET", "/sign-in/link/{token}")
async def show_link(request: Request) -> Response:
    async with cookies.service_of(request).db.begin() as tx:
        member = await sessions.link(tx, request.path_params["token"])
    if member is None:
        return await _start_page(request, None, _SPENT, 410)
    return await render("sign_in/link.html", {"member": member})


@routes.open("POST", "/sign-in/link/{token}")
async def use_link(request: Request) -> Response:
    cookies.refuse_other_sites(request)
    async with cookies.service_of(request).db.begin() as tx:
        if member := await sessions.spend_link(tx, request.path_params["token"]):
            response = redirect(own_path(member.next_path))
            return await _admit(tx, request, response, member.id, member.mailed_to)
    return await _start_page(request, None, _SPENT, 410)


@routes.open("GET", "/sign-in/oidc")
async def go_to_provider(request: Request) -> Response:
    next_path = own_path(request.query_params.get("next"))
    try:
        trip = await _provider(request).begin()
    except Problem as problem:
        return await _start_page(request, next_path, problem.detail, problem.status)
    response = redirect(trip.pop("url"))
    cookies.begin_trip(request, response, "sign_in", next_path=next_path, **trip)
    return response


@routes.open("GET", "/sign-in/oidc/callback")
async def return_from_provider(request: Request) -> Response:
    next_path = None
    try:
        trip = cookies.end_trip(request, "sign_in")
        next_path = trip["next_path"]
        if not (code := request.query_params.get("code")):
            raise Problem(403, "forbidden", "Your identity provider did not sign you in.")
        email = await _provider(request).email_of(code, trip["code_verifier"], trip["nonce"])
        async with cookies.service_of(request).db.begin() as tx:
            if not (found := await sessions.memberships(tx, storable(email))):
                raise Problem(403, "forbidden", f"{email} is not a member. Ask an admin to add it.")
            response = await _admit(tx, request, redirect(own_path(next_path)), found[0].id, email)
    except Problem as problem:
        response = await _start_page(request, next_path, problem.detail, problem.status)
    cookies.clear(request, response, "sign_in")
    return response


@routes.open("POST", "/sign-in/as/{member_id}")
async def switch_account(request: Request) -> Response:
    async with cookies.service_of(request).db.begin() as tx:
        session = (await visits.begin(tx, request)).session
        wanted, email = request.path_params["member_id"], session.proven_email
        if wanted not in [member.id for member in await sessions.memberships(tx, email)]:
            raise not_found("account")
        response = Response(status_code=204, headers=HEADERS)
        return await _admit(tx, request, response, wanted, email, session.expires_at - tx.now)


@routes.open("POST", "/sign-out")
async def sign_out(request: Request) -> Response:
    if cookies.session_hash(request):
        async with cookies.service_of(request).db.begin() as tx:
            await sessions.end(tx, cookies.read(request, cookies.SESSION))
    response = Response(status_code=204, headers=HEADERS)
    cookies.clear(request, response, cookies.SESSION)
    return response


async def _admit(
    tx: Transaction,
    request: Request,
    response: Response,
    member_id: str,
    proven_email: str | None,
    lasts: timedelta = sessions.LASTS,
) -> Response:
    await sessions.end(tx, cookies.read(request, cookies.SESSION))
    token = sessions.begin(tx, member_id, proven_email, lasts)
    cookies.write(request, response, cookies.SESSION, token, lasts)
    return response


def _provider(request: Request) -> oidc.Provider:
    provider: oidc.Provider = request.app.state.identity_provider
    if not provider.is_offered:
        raise not_found("identity provider")
    return provider


async def _start_page(
    request: Request, next_path: str | None, fault: str | None = None, status: int = 200
) -> Response:
    context = {
        "next_path": own_path(next_path),
        "fault": fault,
        "has_provider": request.app.state.identity_provider.is_offered,
        "has_mail": bool(cookies.service_of(request).settings.smtp_url),
    }
    return await render("sign_in/start.html", context, status)
