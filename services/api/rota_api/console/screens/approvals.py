"""Approvals and grants."""

from rota_api import approvals, grants
from rota_api.console import choices
from rota_api.console.pages import Context, Routes
from rota_api.console.visits import Visit

routes = Routes()


@routes.page("/approvals", "approvals/list.html")
async def listed(visit: Visit) -> Context:
    tab = "all" if visit.query("show") == "all" else "waiting"
    query = visit.filters(approvals.ApprovalQuery, status=None if tab == "all" else "pending")
    page = await approvals.listed(visit.tx, visit.caller, query)
    return {"tab": tab, "approvals": page, "places": await choices.places(visit, page.items)}


@routes.page("/approvals/{approval_id}", "approvals/one.html")
async def one(visit: Visit, approval_id: str) -> Context:
    approval = await approvals.read(visit.tx, visit.caller, approval_id)
    return {"approval": approval, "places": await choices.places(visit, [approval])}


@routes.page("/grants", "approvals/grants.html")
async def all_grants(visit: Visit) -> Context:
    page = await grants.listed(visit.tx, visit.caller, visit.filters(grants.GrantQuery))
    return {"tab": "grants", "grants": page}
