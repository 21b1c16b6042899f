"""Each sender's proof that a call is its own. A check says whether one secret fits."""

import base64
import hashlib
import hmac
from collections.abc import Iterable
from urllib.parse import urlsplit

from rota.webhooks import Verify, standard_key
from rota_ingress.calls import Call

# What Stripe's, Slack's and the Standard Webhooks libraries allow, and Linear's.
TOLERANCE_SECONDS = 300
LINEAR_TOLERANCE_SECONDS = 60


class Unverified(Exception):
    """The call proves nothing under any secret. The message says why, and quotes nothing of it."""


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def hex_mac(secret: str, data: bytes, algorithm: str = "sha256") -> str:
    return hmac.digest(secret.encode(), data, algorithm).hex()


def _base64_mac(key: bytes, data: bytes, algorithm: str = "sha256") -> str:
    return base64.b64encode(hmac.digest(key, data, algorithm)).decode()


def _header(call: Call, *names: str) -> str:
    for name in names:
        if value := call.headers.get(name):
            return value
    raise Unverified(f"The call has no {names[0]} header.")


def _any_same(given: Iterable[str], expected: str) -> bool:
    return any(same(one.strip(), expected) for one in given)


def _recent(call: Call, seconds: str, tolerance: int = TOLERANCE_SECONDS) -> bool:
    """Checked after the signature, so that the message tells a late call from a forged one."""
    if not (seconds.isascii() and seconds.isdigit() and len(seconds) < 20):
        raise Unverified("The call's timestamp is missing or is not a number.")
    if abs(call.now - int(seconds)) > tolerance:
        raise Unverified(f"The call's timestamp is more than {tolerance} seconds from now.")
    return True


def stripe(call: Call, secret: str, verify: Verify) -> bool:
    pairs = [pair.strip().partition("=") for pair in _header(call, "stripe-signature").split(",")]
    timestamp = next((value for name, _, value in pairs if name == "t"), "")
    expected = hex_mac(secret, f"{timestamp}.".encode() + call.raw)
    given = (value for name, _, value in pairs if name == "v1")
    return _any_same(given, expected) and _recent(call, timestamp)


def hub(call: Call, secret: str, verify: Verify) -> bool:
    return same(_header(call, "x-hub-signature-256"), "sha256=" + hex_mac(secret, call.raw))


def gitlab(call: Call, secret: str, verify: Verify) -> bool:
    return same(_header(call, "x-gitlab-token"), secret)


def shopify(call: Call, secret: str, verify: Verify) -> bool:
    given = _header(call, "x-shopify-hmac-sha256", "shopify-hmac-sha256")
    return same(given, _base64_mac(secret.encode(), call.raw))


def v0(prefix: str, call: Call, secret: str, verify: Verify) -> bool:
    """Slack's scheme, which Zoom uses under other header names."""
    given = _header(call, f"{prefix}-signature")
    timestamp = _header(call, f"{prefix}-request-timestamp")
    expected = "v0=" + hex_mac(secret, f"v0:{timestamp}:".encode() + call.raw)
    return same(given, expected) and _recent(call, timestamp)


def standard(call: Call, secret: str, verify: Verify) -> bool:
    given, message_id, timestamp = (
        _header(call, f"webhook-{part}", f"svix-{part}")
        for part in ("signature", "id", "timestamp")
    )
    signed = f"{message_id}.{timestamp}.".encode() + call.raw
    expected = "v1," + _base64_mac(standard_key(secret), signed)
    return _any_same(given.split(), expected) and _recent(call, timestamp)


def twilio(call: Call, secret: str, verify: Verify) -> bool:
    given = _header(call, "x-twilio-signature")
    fields = ""
    if body_hash := call.parameter("bodySHA256"):
        if not same(body_hash, hashlib.sha256(call.raw).hexdigest()):
            return False
    elif call.raw:
        fields = _twilio_fields(call)
    settings = call.headers.get("x-twilio-webhooks-signature-settings", "")
    algorithm = "sha256" if "algorithm=HMAC_SHA256" in settings else "sha1"
    # Twilio signs the URL sometimes with its port and sometimes without.
    url = urlsplit(call.url)
    host = url.netloc.removesuffix(f":{url.port}")
    port = url.port or (443 if url.scheme == "https" else 80)
    urls = (call.url.replace(url.netloc, netloc, 1) for netloc in (host, f"{host}:{port}"))
    signatures = (_base64_mac(secret.encode(), (u + fields).encode(), algorithm) for u in urls)
    return _any_same(signatures, given)


def _twilio_fields(call: Call) -> str:
    """A body that these fields do not fully cover must not pass on its URL's signature."""
    if isinstance(call.body, dict) and call.body:
        pairs = [
            (name, value)
            for name, values in call.body.items()
            for value in (values if isinstance(values, list) and values else [values])
        ]
        if all(isinstance(value, str) for _, value in pairs):
            return "".join(name + value for name, value in sorted(set(pairs)))
    raise Unverified("The body is not a form, and the URL has no bodySHA256.")


def linear(call: Call, secret: str, verify: Verify) -> bool:
    if not same(_header(call, "linear-signature"), hex_mac(secret, call.raw)):
        return False
    # The Linear-Timestamp header is not signed, so it proves nothing.
    milliseconds = call.body.get("webhookTimestamp") if isinstance(call.body, dict) else None
    return _recent(call, str(milliseconds)[:-3], LINEAR_TOLERANCE_SECONDS)


def typeform(call: Call, secret: str, verify: Verify) -> bool:
    expected = "sha256=" + _base64_mac(secret.encode(), call.raw)
    return same(_header(call, "typeform-signature"), expected)


def graph(call: Call, secret: str, verify: Verify) -> bool:
    """One call may mix subscriptions, and so in a rotation both secrets."""
    items = call.body.get("value") if isinstance(call.body, dict) else None
    if not isinstance(items, list) or not items:
        raise Unverified("The body holds no notifications.")
    states = [item.get("clientState") if isinstance(item, dict) else None for item in items]
    return all(isinstance(state, str) and _any_same(verify.secrets, state) for state in states)


def generic(call: Call, secret: str, verify: Verify) -> bool:
    given = _header(call, verify.header or "")
    if not given.startswith(verify.prefix):
        raise Unverified("The signature does not start with the routine's prefix.")
    given = given.removeprefix(verify.prefix).strip()
    if verify.encoding == "hex":
        return same(given.lower(), hex_mac(secret, call.raw, verify.algorithm))
    return same(given, _base64_mac(secret.encode(), call.raw, verify.algorithm))
