"""Every sender that works with no set-up. Where two match a call, the earlier one wins."""

from functools import partial

from rota_ingress.answers import Answer
from rota_ingress.senders import envelopes, handshakes, signatures
from rota_ingress.senders.sender import Sender, field, header

_SLACK_TYPES = ("event_callback", "url_verification")
# GitLab and CloudEvents sources can sign by Standard Webhooks, and name their events as ever.
_TYPE_HEADER = header("x-gitlab-event", "ce-type")
_META_OBJECTS = ("whatsapp_business_account", "page", "instagram", "user")

SENDERS = {
    "stripe": Sender(
        marks=("stripe-signature",),
        envelope=("object", envelopes.is_stripe_event),
        delivery_id=field("id"),
        event_type=field("type"),
        signature=signatures.stripe,
    ),
    "github": Sender(
        marks=("x-github-delivery", "x-github-event"),
        delivery_id=header("x-github-delivery"),
        event_type=header("x-github-event"),
        signature=signatures.hub,
        tidy=envelopes.unwrap_payload,
    ),
    # X-Gitlab-Event-UUID is shared by hooks that set one another off, so it is no delivery ID.
    "gitlab": Sender(
        marks=("x-gitlab-event",),
        delivery_id=header("idempotency-key", "webhook-id"),
        event_type=header("x-gitlab-event"),
        signature=signatures.gitlab,
    ),
    "shopify": Sender(
        marks=("x-shopify-webhook-id", "x-shopify-topic", "shopify-webhook-id", "shopify-topic"),
        delivery_id=header("x-shopify-webhook-id", "shopify-webhook-id"),
        event_type=header("x-shopify-topic", "shopify-topic"),
        signature=signatures.shopify,
    ),
    "slack": Sender(
        marks=("x-slack-signature",),
        envelope=("type", lambda call: call.field("type") in _SLACK_TYPES),
        delivery_id=field("event_id"),
        event_type=lambda call: call.field("event", "type") or call.field("type"),
        signature=partial(signatures.v0, "x-slack"),
        handshake=handshakes.slack,
        tidy=envelopes.unwrap_payload,
    ),
    "twilio": Sender(
        marks=("x-twilio-signature", "i-twilio-idempotency-token"),
        delivery_id=header("i-twilio-idempotency-token"),
        signature=signatures.twilio,
        # Twilio logs JSON as an error, and would send plain text to the person as a message.
        answer=Answer(200, ((b"content-type", b"text/xml"),), b"<Response/>"),
    ),
    "linear": Sender(
        marks=("linear-delivery", "linear-event"),
        delivery_id=header("linear-delivery"),
        event_type=lambda call: call.headers.get("linear-event") or call.field("type"),
        signature=signatures.linear,
    ),
    "typeform": Sender(
        marks=("typeform-signature",),
        envelope=("event_id", lambda call: "form_response" in (call.field("event_type") or "")),
        delivery_id=field("event_id"),
        event_type=field("event_type"),
        signature=signatures.typeform,
    ),
    "zoom": Sender(
        marks=("x-zm-signature",),
        envelope=("event", lambda call: call.field("event") == "endpoint.url_validation"),
        event_type=field("event"),
        signature=partial(signatures.v0, "x-zm"),
        handshake=handshakes.zoom,
    ),
    "standard": Sender(
        marks=("webhook-id", "svix-id"),
        delivery_id=header("webhook-id", "svix-id"),
        event_type=lambda call: (
            _TYPE_HEADER(call) or call.field("type") or call.field("event_type")
        ),
        signature=signatures.standard,
    ),
    "cloudevents": Sender(
        marks=("ce-id",),
        envelope=("specversion", envelopes.cloudevent_id),
        delivery_id=envelopes.cloudevent_id,
        event_type=envelopes.cloudevent_type,
    ),
    # Meta signs under GitHub's header, so only its envelope tells it apart.
    "meta": Sender(
        envelope=("entry", lambda call: call.field("object") in _META_OBJECTS),
        event_type=field("entry", 0, "changes", 0, "field"),
        signature=signatures.hub,
    ),
    "graph": Sender(
        envelope=("value", field("value", 0, "subscriptionId")),
        event_type=lambda call: (
            call.field("value", 0, "changeType") or call.field("value", 0, "lifecycleEvent")
        ),
        signature=signatures.graph,
        tidy=envelopes.drop_client_state,
    ),
}
