"""Members, tokens, settings and notices, and the stream that keeps pages live."""

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from rota_api import members, notices, tokens
from rota_api.console import cookies, live, sessions, visits
from rota_api.console.pages import Context, Routes
from rota_api.console.rendering import HEADERS
from rota_api.console.visits import Visit
from rota_api.views import Paging

routes = Routes()


@routes.page("/members", "setup/members.html")
async def all_members(visit: Visit) -> Context:
    page = await members.listed(visit.tx, visit.caller, visit.filters(Paging, limit=100))
    return {"members": page, "public_url": visit.tx.settings.public_url}


@routes.page("/tokens", "setup/tokens.html")
async def all_tokens(visit: Visit) -> Context:
    tx, caller = visit.tx, visit.caller
    holder = await members.read(tx, caller, visit.query("member_id") or caller.id)
    query = visit.filters(tokens.TokenQuery, member_id=holder.id)
    return {"holder": holder, "tokens": await tokens.listed(tx, caller, query)}


@routes.page("/settings", "setup/settings.html")
async def settings(visit: Visit) -> Context:
    return {
        "member": await members.read(visit.tx, visit.caller, visit.caller.id),
        "memberships": await sessions.memberships(visit.tx, visit.session.proven_email),
    }


@routes.page("/notices", "notices.html")
async def all_notices(visit: Visit) -> Context:
    query = visit.filters(notices.NoticeQuery)
    return {"notices": await notices.listed(visit.tx, visit.caller, query)}


@routes.page("/more", "setup/more.html")
async def more(_visit: Visit) -> Context:
    """On a phone: the places that the bar has no room for."""
    return {}


@routes.open("GET", "/live")
async def changes(request: Request) -> Response:
    service = cookies.service_of(request)
    async with service.db.begin() as tx:
        caller = (await visits.begin(tx, request)).caller
    headers = HEADERS | {"X-Accel-Buffering": "no"}
    return StreamingResponse(
        live.changes(service, caller.account_id), headers=headers, media_type="text/event-stream"
    )
