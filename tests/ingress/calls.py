"""Calls as each sender would make them, and what the checks make of one."""

import base64
import hmac
import json
from urllib.parse import parse_qsl, urlencode, urlsplit

from rota.webhooks import Verify
from rota_ingress import forms
from rota_ingress.calls import Call
from rota_ingress.checks import Rules, check

NOW = 1_800_000_000
URL = "https://hooks.example.org/hooks/token"
FORM = "application/x-www-form-urlencoded"
SECRET, OLD_SECRET, WRONG_SECRET = (
    "whsec_" + base64.b64encode(word.ljust(24).encode()).decode()
    for word in ("current", "previous", "wrong")
)


def checked(body=b"", headers=None, *, method="POST", url=URL, body_bytes=262_144, **rules):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"content-type": "application/json", **(headers or {})}
    query = forms.fields(urlsplit(url).query)
    return check(Call(method, url, headers, query, raw, None, NOW), Rules(body_bytes, **rules))


def kept(*call, **rules):
    return json.loads(checked(*call, **rules).input)


def verify(scheme):
    options = {"meta": {"verify_token": "agreed"}, "hmac": {"header": "X-Proof", "prefix": "s="}}
    return Verify(scheme=scheme, secrets=[SECRET, OLD_SECRET], **options.get(scheme, {}))


def signed(scheme, secret, *, at=NOW, event=None, url=URL):
    """The body and headers of a call."""
    event = event or {"note": "café", "webhookTimestamp": at * 1000}
    body = json.dumps(event).encode()

    def mac(prefix="", key=None):
        return hmac.digest(key or secret.encode(), prefix.encode() + body, "sha256")

    def b64(digest):
        return base64.b64encode(digest).decode()

    def v0(name):
        signature = "v0=" + mac(f"v0:{at}:").hex()
        return {f"x-{name}-signature": signature, f"x-{name}-request-timestamp": str(at)}

    if scheme == "graph":
        return json.dumps({"value": [{"clientState": secret, **event}]}).encode(), {}
    if scheme == "twilio":
        form = urlencode({"To": "+1555", "Body": "café & cake", "Empty": ""})
        text = url + "".join(k + v for k, v in sorted(parse_qsl(form, keep_blank_values=True)))
        signature = b64(hmac.digest(secret.encode(), text.encode(), "sha1"))
        return form.encode(), {"content-type": FORM, "x-twilio-signature": signature}
    standard = b64(mac(f"m1.{at}.", base64.b64decode(secret[6:])))
    return body, {
        "stripe": {"stripe-signature": f"t={at},v1=00,v1={mac(f'{at}.').hex()}"},
        "github": {"x-hub-signature-256": "sha256=" + mac().hex()},
        "meta": {"x-hub-signature-256": "sha256=" + mac().hex()},
        "gitlab": {"x-gitlab-token": secret},
        "shopify": {"x-shopify-hmac-sha256": b64(mac())},
        "slack": v0("slack"),
        "zoom": v0("zm"),
        "standard": {
            "webhook-id": "m1",
            "webhook-timestamp": str(at),
            "webhook-signature": f"v1a,other v1,{standard}",
        },
        "linear": {"linear-signature": mac().hex()},
        "typeform": {"typeform-signature": "sha256=" + b64(mac())},
        "hmac": {"x-proof": "s=" + mac().hex().upper()},
    }[scheme]
