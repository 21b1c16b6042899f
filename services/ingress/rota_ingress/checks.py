"""Everything about a call that can be decided without the database, in the documented order."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from rota.expressions import evaluate, holds
from rota.triggers import MAX_HOPS, Objection
from rota.webhooks import Verify
from rota_ingress import bodies, exact_json
from rota_ingress.answers import ONLY_POST, Answer
from rota_ingress.calls import Call
from rota_ingress.credentials import safe_headers, safe_query
from rota_ingress.senders import handshakes, sender_of, signing_secret
from rota_ingress.senders.sender import Sender
from rota_ingress.senders.signatures import Unverified

_LOOP = Objection(
    "filtered", "loop", f"Rota's own deliveries led to this call more than {MAX_HOPS} times over."
)
_UNMATCHED = Objection("filtered", "filter", "The call does not match the routine's filter.")


@dataclass(frozen=True, slots=True)
class Rules:
    """The part of a routine's settings that a call is checked against."""

    body_bytes: int
    verify: Verify | None = None
    filter: str | None = None
    delivery_id: str | None = None
    secrets: tuple[str, ...] = ()
    """Text that must not be stored, whichever header it comes in."""


class Checked(NamedTuple):
    """What is offered to the ledger."""

    objection: Objection | None
    input: bytes | None = None
    key: str | None = None
    hops: int = 0
    answer: Answer | None = None


def too_large(rules: Rules) -> Checked:
    message = f"The body is over the limit of {rules.body_bytes:,} bytes."
    return Checked(Objection("refused", "too_large", message))


def check(call: Call, rules: Rules) -> Checked | Answer:
    """An Answer is a handshake's, or for a method that carries no event; neither is recorded."""
    data = call.raw
    if len(data) <= rules.body_bytes and (encoding := call.headers.get("content-encoding")):
        data = bodies.inflate(data, encoding, rules.body_bytes)
    if len(data) > rules.body_bytes:
        return too_large(rules)
    try:
        if answer := handshakes.unsigned(call, rules.verify):
            return answer
        if call.method != "POST":
            return ONLY_POST
        call.body = bodies.read(data, call.headers.get("content-type", ""))
        secret = signing_secret(call, rules.verify) if rules.verify else None
        sender = sender_of(call, rules.verify)
        return sender.handshake(call, secret) or _read_event(call, sender, rules)
    except Unverified as cause:
        return Checked(Objection("refused", "bad_signature", str(cause)))


def _read_event(call: Call, sender: Sender, rules: Rules) -> Checked:
    sender.tidy(call)
    headers = safe_headers(call.headers, rules.secrets)
    if rules.verify and rules.verify.header:
        headers.pop(rules.verify.header, None)
    kept = {
        "event_type": sender.event_type(call),
        "content_type": call.headers.get("content-type"),
        "headers": headers,
        "query": call.query and safe_query(call.query),
        "body": call.body,
    }
    # The sender's own ID comes before Idempotency-Key, which its signature may not cover.
    key = (
        (rules.delivery_id and _named_id(rules.delivery_id, kept, call))
        or sender.delivery_id(call)
        or call.headers.get("idempotency-key")
    )
    hops, objection = call.hops(), None
    if hops > MAX_HOPS:
        objection = _LOOP
    elif rules.filter and not holds(rules.filter, _with_credentials(kept, call)):
        objection = _UNMATCHED
    return Checked(objection, exact_json.dumps(kept), key or None, hops, sender.answer)


def _with_credentials(kept: dict[str, Any], call: Call) -> dict[str, Any]:
    return kept | {"headers": call.headers, "query": call.query}


def _named_id(expression: str, kept: dict[str, Any], call: Call) -> str | None:
    """An ID in a header that looks like a credential still works, but only its hash is kept."""
    key = _as_key(evaluate(expression, _with_credentials(kept, call)))
    return key if key is None or key == _as_key(evaluate(expression, kept)) else _hashed(key)


def _as_key(value: object) -> str | None:
    """`[body.a, body.b]` with both missing, or a true or false, would make unrelated calls one."""
    parts = list(value.values()) if isinstance(value, dict) else value
    if isinstance(parts, list) and any(part is None for part in parts):
        return None
    if isinstance(value, bool) or parts in (None, "", []):
        return None
    try:
        return value if isinstance(value, str) else exact_json.dumps(value).decode()
    except TypeError:
        return None


def _hashed(key: str) -> str:
    return "sha256:" + hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()
