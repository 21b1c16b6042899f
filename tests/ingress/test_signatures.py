import base64
import hashlib
import hmac
import json
from typing import get_args

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook

from rota.webhooks import Scheme, Verify
from tests.ingress.calls import NOW, OLD_SECRET, SECRET, URL, WRONG_SECRET, checked, signed, verify

every_scheme = pytest.mark.parametrize("scheme", get_args(Scheme))


@every_scheme
def test_either_secret_of_a_rotation_passes_and_no_proof_is_kept(scheme):
    for secret in (SECRET, OLD_SECRET):
        body, headers = signed(scheme, secret)

        stored = checked(body, headers, verify=verify(scheme)).input.decode()

        assert secret not in stored
        assert not [value for value in headers.values() if len(value) > 40 and value in stored]


@every_scheme
def test_a_wrong_secret_or_no_signature_is_refused(scheme):
    for call in (signed(scheme, WRONG_SECRET), ({"note": "unsigned"}, {})):
        assert checked(*call, verify=verify(scheme)).objection.reason == "bad_signature"


@pytest.mark.parametrize("scheme", sorted(set(get_args(Scheme)) - {"gitlab", "graph"}))
def test_a_changed_body_is_refused(scheme):
    body, headers = signed(scheme, SECRET)

    refused = checked(body.replace(b"caf", b"cab"), headers, verify=verify(scheme))

    assert refused.objection.reason == "bad_signature"


@pytest.mark.parametrize("scheme", ["stripe", "slack", "zoom", "standard", "linear"])
@pytest.mark.parametrize("age", [301, -301])
def test_a_signature_from_another_time_is_refused_as_such(scheme, age):
    refused = checked(*signed(scheme, SECRET, at=NOW - age), verify=verify(scheme))

    assert refused.objection.reason == "bad_signature" and "timestamp" in refused.objection.message


def test_an_added_header_does_not_make_a_signed_delivery_a_new_one():
    body, headers = signed("standard", SECRET)
    added = {"x-github-delivery": "new", "idempotency-key": "new"}

    assert checked(body, headers | added, verify=verify("standard")).key == "m1"


def test_twilio_may_sign_the_url_with_its_port():
    call = signed("twilio", SECRET, url=URL.replace(".org", ".org:443") + "?a=1")

    assert b"<Response/>" in checked(*call, url=URL + "?a=1", verify=verify("twilio")).answer.body


def test_twilio_json_is_covered_by_the_hash_in_its_url():
    url = f"{URL}?bodySHA256={hashlib.sha256(b'{}').hexdigest()}"
    digest = hmac.digest(SECRET.encode(), url.encode(), "sha1")
    headers = {"x-twilio-signature": base64.b64encode(digest).decode()}

    assert checked(b"{}", headers, url=url, verify=verify("twilio")).objection is None
    assert (
        checked(b"[]", headers, url=url, verify=verify("twilio")).objection.reason
        == "bad_signature"
    )


def test_every_graph_notification_must_carry_a_secret():
    def call(*states):
        return checked({"value": [{"clientState": s} for s in states]}, verify=verify("graph"))

    assert call(SECRET, OLD_SECRET).objection is None
    assert call(SECRET, None).objection.reason == call().objection.reason == "bad_signature"


def test_slack_is_answered_with_or_without_a_secret_but_never_on_a_wrong_one():
    event = {"type": "url_verification", "challenge": "c1"}
    good, bad = (signed("slack", secret, event=event) for secret in (SECRET, WRONG_SECRET))

    assert checked(event).body == b'{"challenge":"c1"}'
    assert checked(*good, verify=verify("slack")).body == b'{"challenge":"c1"}'
    assert checked(*bad, verify=verify("slack")).objection.reason == "bad_signature"


def test_zoom_is_answered_with_the_secret_it_used_and_nobody_else_gets_text_signed():
    event = {"event": "endpoint.url_validation", "payload": {"plainToken": "t1"}}

    answer = checked(*signed("zoom", OLD_SECRET, event=event), verify=verify("zoom"))

    expected = hmac.digest(OLD_SECRET.encode(), b"t1", "sha256").hex()
    assert json.loads(answer.body) == {"plainToken": "t1", "encryptedToken": expected}
    assert checked(event, verify=verify("zoom")).objection.reason == "bad_signature"
    assert "zoom scheme" in checked(event).objection.message


def test_meta_is_answered_only_with_the_agreed_token():
    def get(token):
        query = f"?hub.mode=subscribe&hub.challenge=<b>&hub.verify_token={token}"
        return checked(method="GET", url=URL + query, verify=verify("meta"))

    assert get("agreed").body == b"<b>"
    assert (b"x-content-type-options", b"nosniff") in get("agreed").headers
    assert get("guessed").objection.reason == "bad_signature"


def test_graphs_validation_is_answered_but_never_swallows_an_event():
    url = URL + "?validationToken=a%2Bb+c"

    assert checked(url=url, verify=verify("graph")).body == b"a+b c"
    assert checked({"order": 1}, url=url).objection is None
    assert checked(url=url, verify=verify("github")).objection.reason == "bad_signature"


def test_a_standard_webhooks_challenge_is_answered_as_its_library_expects():
    answer = checked(headers={"webhook-challenge": "c1"}, verify=verify("standard"))

    response = dict(answer.headers)[b"webhook-challenge-response"].decode()
    Webhook(SECRET).verify_endpoint_verification_response("c1", response)


def test_get_and_options_serve_only_handshakes():
    answer = checked(headers={"webhook-request-origin": "example.org"}, method="OPTIONS")

    assert (b"webhook-allowed-origin", b"example.org") in answer.headers
    assert {checked(method=m).status for m in ("GET", "OPTIONS", "PUT", "HEAD")} == {405}


def test_pasted_settings_are_trimmed():
    pasted = Verify(scheme="hmac", secrets=[" s3cret\r\n"], header=" X-Signature: ")

    assert (pasted.secrets, pasted.header) == (["s3cret"], "x-signature")
    assert "s3cret" not in repr(pasted)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scheme": "standard", "secrets": ["hunter2!"]}, "base64"),
        ({"scheme": "hmac"}, "needs the header"),
        ({"scheme": "meta"}, "verify_token"),
        ({"scheme": "github", "header": "X-Sig"}, "Only the hmac"),
        ({"scheme": "github", "secrets": ["  "]}, "at least 1"),
        ({"scheme": "github", "secrets": ["a", "b", "c"]}, "at most 2"),
    ],
)
def test_settings_that_could_never_verify_are_refused_without_showing_a_secret(settings, cause):
    with pytest.raises(ValidationError, match=cause) as refusal:
        Verify(**{"secrets": ["hunter2!"], **settings})

    assert "hunter2" not in str(refusal.value)
