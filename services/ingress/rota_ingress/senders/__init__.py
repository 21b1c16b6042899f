"""Who sent a call, and whether they can prove it."""

from rota.webhooks import Verify
from rota_ingress.calls import Call
from rota_ingress.senders.known import SENDERS
from rota_ingress.senders.sender import Sender
from rota_ingress.senders.signatures import Unverified

ANYONE = Sender()

_BY_MARK = {mark: sender for sender in SENDERS.values() for mark in sender.marks}
_MARKS = frozenset(_BY_MARK)
_BY_ENVELOPE = [(*sender.envelope, sender) for sender in SENDERS.values() if sender.envelope]


def sender_of(call: Call, verify: Verify | None) -> Sender:
    # A routine that names its sender does not let an unsigned header choose another delivery ID.
    if verify and verify.scheme in SENDERS:
        return SENDERS[verify.scheme]
    if not _MARKS.isdisjoint(call.headers):
        return next(sender for mark, sender in _BY_MARK.items() if mark in call.headers)
    # A batch is known by its first event.
    fields = call.body[0] if isinstance(call.body, list) and call.body else call.body
    for name, recognises, sender in _BY_ENVELOPE if isinstance(fields, dict) else ():
        if name in fields and recognises(call):
            return sender
    return ANYONE


def signing_secret(call: Call, verify: Verify) -> str:
    """Which of the routine's secrets signed the call. Raises Unverified if none did."""
    check = SENDERS.get(verify.scheme, ANYONE).signature
    for secret in verify.secrets:
        if check(call, secret, verify):
            return secret
    raise Unverified(f"The {verify.scheme} signature does not match the routine's secret.")
