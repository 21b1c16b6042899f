import json
from urllib.parse import urlencode

import pytest

from tests.ingress.calls import FORM, URL, checked, kept

CLOUDEVENT = {"specversion": "1.0", "id": "7", "source": "/shop", "type": "order.made"}


@pytest.mark.parametrize(
    ("body", "headers", "key", "event_type"),
    [
        ({"id": "evt_1", "object": "event", "type": "invoice.paid"}, {}, "evt_1", "invoice.paid"),
        ({"action": "a"}, {"x-github-delivery": "d1", "x-github-event": "issues"}, "d1", "issues"),
        ({}, {"x-gitlab-event": "Push Hook", "idempotency-key": "d1"}, "d1", "Push Hook"),
        ({}, {"x-gitlab-event": "Push Hook", "x-gitlab-event-uuid": "u"}, None, "Push Hook"),
        ({"id": 9}, {"x-shopify-webhook-id": "d1", "x-shopify-topic": "a/b"}, "d1", "a/b"),
        ({}, {"shopify-webhook-id": "d1", "shopify-topic": "Order"}, "d1", "Order"),
        ({"type": "event_callback", "event_id": "E1", "event": {"type": "t"}}, {}, "E1", "t"),
        ({"type": "t"}, {"webhook-id": "m1"}, "m1", "t"),
        ({"event_type": "t"}, {"svix-id": "m1"}, "m1", "t"),
        ({}, {"i-twilio-idempotency-token": "d1"}, "d1", None),
        ({"webhookId": "w"}, {"linear-delivery": "d1", "linear-event": "Issue"}, "d1", "Issue"),
        ({"event_id": "d1", "event_type": "form_response"}, {}, "d1", "form_response"),
        (CLOUDEVENT, {"content-type": "application/cloudevents+json"}, "/shop 7", "order.made"),
        ({}, {"ce-id": "7", "ce-source": "%2Fshop", "ce-type": "t"}, "/shop 7", "t"),
        ({"object": "page", "entry": [{"id": "1", "changes": [{"field": "f"}]}]}, {}, None, "f"),
        ({"value": [{"subscriptionId": "s", "changeType": "created"}]}, {}, None, "created"),
        ({"event": "meeting.ended"}, {"x-zm-signature": "v0=0"}, None, "meeting.ended"),
        ({"id": "7", "event_id": "8", "object": "event", "type": "t"}, {}, None, None),
        ({}, {"idempotency-key": "k1"}, "k1", None),
        ({}, {"idempotency-key": ""}, None, None),
        ({}, {"idempotency-key": "added-by-a-proxy", "x-github-delivery": "d1"}, "d1", None),
    ],
)
def test_delivery_ids_and_event_types_need_no_set_up(body, headers, key, event_type):
    assert (checked(body, headers).key, kept(body, headers)["event_type"]) == (key, event_type)


def test_cloudevents_batches_are_the_same_only_if_all_their_events_are():
    def key(*ids):
        batch = [CLOUDEVENT | {"id": one} for one in ids]
        return checked(batch, {"content-type": "application/cloudevents-batch+json"}).key

    assert key("1", "2") == key("1", "2") != key("1", "3")


def test_githubs_form_delivery_reads_as_its_json_one():
    form = urlencode({"payload": json.dumps({"action": "opened"})}).encode()

    assert kept(form, {"content-type": FORM, "x-github-event": "a"})["body"] == {"action": "opened"}


@pytest.mark.parametrize(
    ("expression", "body", "key"),
    [
        ("body.n", {"n": 0}, "0"),
        ("body.n", {"n": 2**70 + 1}, str(2**70 + 1)),
        ("[body.a, body.b]", {"a": "x", "b": 1}, '["x",1]'),
        ("[body.a, body.b]", {"a": "x"}, None),
        ("body.n", {"n": True}, None),
        ("body.n", {"n": ""}, None),
        ("length(body.n)", {}, None),
    ],
)
def test_a_routine_can_name_its_own_delivery_id(expression, body, key):
    assert checked(body, delivery_id=expression).key == key


def test_credentials_can_be_filtered_on_but_are_never_kept():
    names = "authorization cookie x-api-key apikey x-auth-token x-webhook-secret x-amz-signature"
    harmless = {"x-event-key": "repo:push", "x-author": "ann", "idempotency-key": "k"}
    headers = dict.fromkeys(names.split(), "hunter2") | harmless
    headers |= {"x-forwarded-uri": "/hooks/url-token", "x-upstream": "Bearer hunter2"}

    result = checked(
        {},
        headers,
        url=URL + "?access_token=hunter2&env=live",
        secrets=("url-token",),
        filter="headers.authorization == 'hunter2' && query.access_token == 'hunter2'",
        delivery_id='headers."x-auth-token"',
    )

    stored = json.loads(result.input)
    assert result.objection is None and result.key.startswith("sha256:")
    assert stored["headers"] == harmless | {"content-type": "application/json"}
    assert stored["query"] == {"env": "live"}
