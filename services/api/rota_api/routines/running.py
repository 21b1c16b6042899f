"""Run now."""

from typing import Any, NamedTuple

from rota import ledger, routines, triggers
from rota.checks import creators, hindrances
from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.db import Row, Transaction
from rota.inboxes.inbox import InboxError
from rota.problems import conflict, invalid
from rota.routines import EmailStart, RoutineConfig, WebhookStart
from rota.service import Service
from rota_api import triggers as ledger_views
from rota_api.http.bodies import JsonBody
from rota_api.views import Asked


class RunAsked(Asked):
    input: Any = None
    """For a webhook routine: the body of the call. With none, it gets a made-up sample."""
    dry_run: bool = False


class Input(NamedTuple):
    json: bytes
    origin: dict[str, Any] | None = None


async def run_now(
    service: Service, caller: Caller, routine_id: str, body: Body
) -> ledger_views.Trigger:
    """Run a routine once, whatever its state, without moving its schedule."""
    async with service.db.begin() as tx:
        routine = await creators.own(tx, caller, routine_id, "run", lock=False)
        # An input is kept as bytes, so it may hold what no setting can.
        dry_run = parsed(RunAsked, {**body, "input": None}).dry_run
        given = _given(routine, body)
        if routine.kind != "email":
            return await queue(tx, caller, routine_id, given, dry_run)
        await hindrances.check_runnable(tx, caller, routine, dry_run)
    latest = await latest_email(service, routine)
    async with service.db.begin() as tx:
        return await queue(tx, caller, routine_id, latest, dry_run)


async def queue(
    tx: Transaction, caller: Caller, routine_id: str, given: Input | None, dry_run: bool = False
) -> ledger_views.Trigger:
    routine = await creators.own(tx, caller, routine_id, "run")
    await hindrances.check_runnable(tx, caller, routine, dry_run)
    start = routines.opened(tx.secrets, routine).start
    if given is None and isinstance(start, WebhookStart):
        given = Input(ledger.sample_input(start.verify.scheme if start.verify else None))
    if given is None and isinstance(start, EmailStart):
        raise conflict("no_matching_email", "No recent email in the inbox matches the routine.")
    queued = triggers.run_now(
        tx,
        routine,
        input=given.json if given else None,
        origin=given.origin if given else None,
        dry_run=dry_run,
    )
    return await ledger_views.read(tx, caller, queued.trigger_id)


async def latest_email(service: Service, routine: Row) -> Input | None:
    from rota.inboxes import lookup

    start = RoutineConfig.model_validate(routine.config).start
    assert isinstance(start, EmailStart)
    try:
        mail = await lookup.latest_matching(service.db, service.egress, start)
    except InboxError as error:
        raise conflict("inbox_unavailable", str(error)) from None
    return Input(mail.input, mail.origin) if mail else None


def _given(routine: Row, body: Body) -> Input | None:
    value = body.get("input")
    if value is None:
        return None
    if routine.kind == "email":
        raise invalid({"input": "An email routine takes the latest email that matches it."})
    try:
        call = ledger.given_input(value)
    except ValueError:
        raise invalid({"input": "It nests too deeply, or holds half a surrogate pair."}) from None
    if isinstance(body, JsonBody) and not isinstance(value, str):
        # As it was written, since parsing has rounded its long decimals.
        opening = ledger.given_input(None).removesuffix(b"null}")
        call = b"%s%s}" % (opening, body.written("input").encode())
    return Input(call)
