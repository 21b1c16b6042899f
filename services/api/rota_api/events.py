"""The event log: as a list, or live as server-sent events."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator
from pydantic_core import from_json
from sqlalchemy import Select, select
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from rota.checks.caller import Caller
from rota.db import Row, Unavailable
from rota.ids import first_id_at
from rota.problems import Problem, invalid
from rota.service import Service
from rota.tables import events
from rota_api import callers
from rota_api.views import Page, Period, View, matching, paged
from rota_contracts import EVENT_TYPES, EVENTS

_TYPES = [each.model_fields["type"].default for each in EVENT_TYPES if each.stream is EVENTS]
_BATCH = 500
# Proxies close a stream that is silent for a minute. This also finds events while NATS is down.
_HEARTBEAT_SECONDS = 5
# Events come no faster than this to one stream, in batches, however many there are.
_REST_SECONDS = 0.1
# An event gets its ID before it commits, so a lower ID can appear after a higher one. Nothing
# can still appear from before the oldest open transaction began.
_SETTLED = """
    SELECT greatest(least(now(), min(xact_start)), now() - interval '1 minute')
    FROM pg_stat_activity WHERE datname = current_database()
      AND application_name = current_setting('application_name')
"""


def _type(typed: str) -> str:
    full = typed if typed.startswith("rota.") else f"rota.{typed}.v1"
    if full not in _TYPES:
        raise ValueError(f"The log has these types: {', '.join(_TYPES)}.")
    return full


class EventQuery(Period):
    type: Annotated[str, AfterValidator(_type)] | None = None


class Event(View):
    """CloudEvents 1.0, as it was published."""

    specversion: str
    id: str
    source: str
    type: str
    time: str
    data: dict[str, Any]


async def listed(
    service: Service, caller: Caller, query: EventQuery, request: Request
) -> Page[Event] | Response:
    """With `Accept: text/event-stream` it is live and oldest first, from `Last-Event-ID`."""
    wanted = matching(select(events).filter_by(account_id=caller.account_id), type=query.type)
    wanted = wanted.where(*query.bounds(events.c.id, "evt"))
    async with service.db.begin() as tx:
        if "text/event-stream" not in request.headers.get("accept", ""):
            return await paged(tx, wanted, query, _view)
        after = request.headers.get("last-event-id") or first_id_at("evt", query.since or tx.now)
    if not re.fullmatch(r"evt_[0-9a-f]{1,40}", after):
        raise invalid({"Last-Event-ID": "Give the id of the last event that you received."})
    stream = _follow(service, request, caller.account_id, wanted, after)
    return StreamingResponse(stream, 200, {"X-Accel-Buffering": "no"}, "text/event-stream")


async def _follow(
    service: Service, request: Request, account_id: str, wanted: Select[Any], after: str
) -> AsyncIterator[bytes]:
    heard = asyncio.Event()
    stopping = asyncio.ensure_future(service.stopping.wait())
    stopping.add_done_callback(lambda _: heard.set())
    try:
        yield f"retry: 1000\nid: {after}\n\n".encode()
        while not stopping.done() and request.method != "HEAD":
            heard.clear()
            async with service.bus.listen(f"rota.*.*.{account_id}", lambda _: heard.set()):
                async with service.db.begin() as tx:
                    await callers.of_request(tx, request, is_use=False)  # Revoking ends it.
                    settled = first_id_at("evt", await tx.value(_SETTLED))
                    later = wanted.where(events.c.id > after).order_by(events.c.id)
                    rows = await tx.rows(later.limit(_BATCH))
                if not rows:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(heard.wait(), _HEARTBEAT_SECONDS)
            ready = [row for row in rows if row.id < settled]
            after = ready[-1].id if ready else after
            if ready or not (rows or heard.is_set()):
                lines = (b"id: %s\ndata: %s\n\n" % (row.id.encode(), row.body) for row in ready)
                yield b"".join(lines) or b":\n\n"
            await asyncio.sleep(0 if len(ready) == _BATCH else _REST_SECONDS)
    except Unavailable, Problem:
        return  # The client connects again, and is told why.
    finally:
        stopping.cancel()


def _view(row: Row) -> Event:
    return Event.model_construct(**from_json(row.body))
