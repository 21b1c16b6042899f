"""Connections, and connecting a Gmail or Outlook inbox through OAuth."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import Request
from starlette.responses import Response

from rota.connections import TOOL_KINDS
from rota.inboxes.inbox import InboxError
from rota.problems import Problem, conflict, forbidden, not_found
from rota_api import connections
from rota_api.console import choices, cookies, visits, words
from rota_api.console.pages import Context, Routes, redirect
from rota_api.console.visits import Visit

routes = Routes()

_OAUTH_KINDS = ("gmail", "outlook")
_CALLBACK = "/connections/oauth/callback"


@routes.page("/connections", "setup/connections.html")
async def listed(visit: Visit) -> Context:
    query = visit.filters(connections.ConnectionQuery)
    return {"connections": await connections.listed(visit.tx, visit.caller, query)}


@routes.page("/connections/new", "setup/connection.html")
async def new(visit: Visit) -> Context:
    visit.caller.must_not_be_viewer()
    settings, unavailable = visit.tx.settings, {}
    for kind, client_id in zip(
        _OAUTH_KINDS, (settings.google_client_id, settings.microsoft_client_id), strict=True
    ):
        if not client_id:
            unavailable[kind] = "The operator has set up no OAuth client for it. IMAP may do."
    if not visit.caller.is_admin:
        unavailable |= dict.fromkeys(TOOL_KINDS, "Only an admin can connect tools.")
    asked = visit.query("kind")
    has_form = asked in words.CONNECTION_KINDS and asked not in (*_OAUTH_KINDS, *unavailable)
    chosen = asked if has_form else None
    return {"connection": None, "given": {}, "kind": chosen, "unavailable": unavailable}


@routes.page("/connections/{connection_id}", "setup/connection.html")
async def one(visit: Visit, connection_id: str) -> Context:
    connection = await connections.read(visit.tx, visit.caller, connection_id)
    return {"connection": connection, "given": dict(connection), "kind": connection.kind}


@routes.open("GET", _CALLBACK)
async def return_from_provider(request: Request) -> Response:
    from rota.inboxes import providers

    service = cookies.service_of(request)
    trip = cookies.end_trip(request, "inbox")
    async with service.db.begin() as tx:
        if (await visits.begin(tx, request)).caller.id != trip["member_id"]:
            raise forbidden("Another member began connecting this inbox. Start again.")
    if not (code := request.query_params.get("code")):
        raise forbidden("Access to the inbox was not granted, so nothing was connected.")
    settings, callback = service.settings, service.settings.public_url + _CALLBACK
    with _explaining():
        inbox = await providers.finish(
            settings, service.egress, trip["kind"], callback, code, trip["verifier"]
        )
    fields = {"address": inbox.address, "refresh_token": inbox.refresh_token}
    async with service.db.begin() as tx:
        visit = await visits.begin(tx, request)
        if known := await _same_inbox(visit, trip, inbox.address):
            saved = await connections.edit(tx, visit.caller, known, fields)
        else:
            fields |= {"kind": trip["kind"], "name": inbox.address[:80]}
            saved = await connections.create(tx, visit.caller, fields)
    response = redirect(f"/connections/{saved.id}")
    cookies.clear(request, response, "inbox")
    return response


@routes.open("GET", "/connections/oauth/{kind}")
async def go_to_provider(request: Request) -> Response:
    from rota.inboxes import providers

    service, kind = cookies.service_of(request), request.path_params["kind"]
    async with service.db.begin() as tx:
        visit = await visits.begin(tx, request)
    visit.caller.must_not_be_viewer()
    if kind not in _OAUTH_KINDS:
        raise not_found("kind of inbox")
    with _explaining():
        begun = providers.begin(service.settings, kind, service.settings.public_url + _CALLBACK)
    response = redirect(begun.url)
    kept = {"kind": kind, "member_id": visit.caller.id, "state": begun.state}
    kept |= {"verifier": begun.verifier, "connection_id": visit.query("connection_id")[:64]}
    cookies.begin_trip(request, response, "inbox", **kept)
    return response


async def _same_inbox(visit: Visit, trip: dict[str, str], address: str) -> str | None:
    """The member's connection to that inbox, which a new grant mends rather than doubles."""
    usable = choices.of_kinds(await choices.usable_connections(visit), [trip["kind"]])
    theirs = {e.id: getattr(e, "address", None) for e in usable if e.created_by == visit.caller.id}
    if wanted := trip["connection_id"]:
        if wanted not in theirs:
            raise not_found("connection")
        # Routines would go on from the old inbox's cursor, and read someone else's mail.
        if (theirs[wanted] or address).lower() != address.lower():
            raise conflict("other_inbox", f"It connects {theirs[wanted]}, not {address}.")
        return wanted
    return next((key for key, known in theirs.items() if known == address), None)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except InboxError as error:
        raise Problem(502, "inbox_unavailable", str(error)) from None
