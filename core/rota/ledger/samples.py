"""The input of a webhook routine that is run by hand, shaped like a call's."""

from typing import Any

from pydantic_core import to_json

_NOTE = "Rota made this event up for a test run. Nothing in it is real."
_PERSON = {"name": "Sample Customer", "email": "customer@example.com"}
_ISSUE = {"title": "Sample: the checkout page is slow", "url": "https://example.com/issues/1"}
_QUESTION = "Sample: when will my order arrive?"

# By signature scheme, which is all that a routine says about its sender.
_EVENTS: dict[str | None, tuple[str | None, dict[str, Any]]] = {
    None: ("sample", {"order": 1001, "customer": _PERSON, "message": _QUESTION}),
    "stripe": (
        "invoice.paid",
        {
            "id": "evt_sample",
            "type": "invoice.paid",
            "livemode": False,
            "data": {"object": {"id": "in_sample", "amount_paid": 4900, "currency": "usd"}},
        },
    ),
    "github": ("issues", {"action": "opened", "issue": {"number": 1, **_ISSUE}}),
    "gitlab": (
        "Issue Hook",
        {"object_kind": "issue", "object_attributes": {"action": "open", **_ISSUE}},
    ),
    "shopify": ("orders/create", {"id": 1001, "test": True, "total_price": "49.00", **_PERSON}),
    "slack": (
        "app_mention",
        {"type": "event_callback", "event": {"type": "app_mention", "text": _QUESTION}},
    ),
    "twilio": (None, {"MessageSid": "SMsample", "From": "+12025550100", "Body": _QUESTION}),
    "linear": ("Issue", {"action": "create", "type": "Issue", "data": _ISSUE}),
    "typeform": (
        "form_response",
        {"form_response": {"answers": [{"type": "text", "text": _QUESTION}]}},
    ),
    "zoom": ("meeting.ended", {"payload": {"object": {"topic": "Sample meeting"}}}),
    "graph": ("created", {"value": [{"changeType": "created", "resource": "me/messages/sample"}]}),
    "meta": (
        "messages",
        {"entry": [{"changes": [{"value": {"messages": [{"text": {"body": _QUESTION}}]}}]}]},
    ),
}


def sample_input(scheme: str | None = None) -> bytes:
    event_type, body = _EVENTS.get(scheme, _EVENTS[None])
    return to_json({"made_up": True, "note": _NOTE, **_call(body, event_type)})


def given_input(body: Any) -> bytes:
    return to_json(_call(body, None))


def _call(body: Any, event_type: str | None) -> dict[str, Any]:
    return {
        "event_type": event_type,
        "content_type": "text/plain" if isinstance(body, str) else "application/json",
        "headers": {},
        "query": {},
        "body": body,
    }
