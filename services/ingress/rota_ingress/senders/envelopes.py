"""Senders' envelopes that take more than a look-up to read."""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from rota_ingress import exact_json
from rota_ingress.calls import Call


def unwrap_payload(call: Call) -> None:
    """GitHub by default, and Slack for interactions, send JSON inside a form's one field."""
    payload = call.field("payload")
    if payload and len(call.body) == 1 and call.raw.startswith(b"payload="):
        with suppress(ValueError):
            call.body = exact_json.loads(payload.encode())


def drop_client_state(call: Call) -> None:
    """Graph's secret travels in the body."""
    items = call.body.get("value") if isinstance(call.body, dict) else None
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict):
            item.pop("clientState", None)


def is_stripe_event(call: Call) -> bool:
    is_event = call.field("object") in ("event", "v2.core.event")
    return is_event and (call.field("id") or "").startswith("evt_")


def cloudevent_id(call: Call) -> str | None:
    """An ID is unique only within its source. A batch repeats another only if every event does."""
    names = [(event.get("source"), event.get("id")) for event in _cloudevents(call)]
    keys = [
        f"{source.replace(' ', '%20')} {event_id}"
        for source, event_id in names
        if isinstance(source, str) and isinstance(event_id, str) and event_id
    ]
    return "\n".join(keys) if len(keys) == len(names) else None


def cloudevent_type(call: Call) -> str | None:
    first, *others = [event.get("type") for event in _cloudevents(call)]
    return first if isinstance(first, str) and all(other == first for other in others) else None


def _cloudevents(call: Call) -> list[dict[str, Any]]:
    if "ce-id" in call.headers:
        names = [name for name in ("id", "source", "type") if f"ce-{name}" in call.headers]
        return [{n: unquote(call.headers[f"ce-{n}"], errors="backslashreplace") for n in names}]
    events = call.body if isinstance(call.body, list) and call.body else [call.body]
    return [event if isinstance(event, dict) else {} for event in events]
