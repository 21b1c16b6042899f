"""Requests by which a sender tests a URL. Each gives its answer, or None for any other request."""

from standardwebhooks import Webhook

from rota.webhooks import Verify, standard_key
from rota_ingress import answers
from rota_ingress.answers import Answer
from rota_ingress.calls import Call
from rota_ingress.senders.signatures import Unverified, hex_mac, same


def unsigned(call: Call, verify: Verify | None) -> Answer | None:
    """The handshakes that carry no signature. A routine that names a sender answers only its."""
    if call.method == "OPTIONS":
        return _cloudevents(call)
    scheme = verify.scheme if verify else None
    if call.method == "GET":
        return _meta(call, verify) if scheme in (None, "meta") else None
    if scheme in (None, "graph") and not call.raw and (token := call.parameter("validationToken")):
        return answers.echo(token)
    if scheme in (None, "standard") and (challenge := call.headers.get("webhook-challenge")):
        return _standard(challenge, verify)
    return None


def slack(call: Call, secret: str | None) -> Answer | None:
    if call.field("type") == "url_verification" and (challenge := call.field("challenge")):
        return answers.json(challenge=challenge)
    return None


def zoom(call: Call, secret: str | None) -> Answer | None:
    """This signs the caller's text, so it comes only after the caller's own signature passed."""
    token = call.field("payload", "plainToken")
    if call.field("event") != "endpoint.url_validation" or not token:
        return None
    if secret is None:
        raise Unverified("To pass Zoom's check, give the routine the zoom scheme and its secret.")
    return answers.json(plainToken=token, encryptedToken=hex_mac(secret, token.encode()))


def _cloudevents(call: Call) -> Answer | None:
    origin = call.headers.get("webhook-request-origin", "")
    if not origin or not origin.isprintable():
        return None
    allowed = (b"webhook-allowed-origin", origin.encode()), (b"webhook-allowed-rate", b"*")
    return Answer(200, (*allowed, (b"allow", b"POST")))


def _meta(call: Call, verify: Verify | None) -> Answer | None:
    challenge = call.parameter("hub.challenge")
    if call.parameter("hub.mode") != "subscribe" or not challenge:
        return None
    if verify and not same(call.parameter("hub.verify_token") or "", verify.verify_token or ""):
        raise Unverified("The hub.verify_token is not the routine's verify_token.")
    return answers.echo(challenge)


def _standard(challenge: str, verify: Verify | None) -> Answer:
    """The answer uses a key derived for this alone, so it can sign no event."""
    if verify is None:
        raise Unverified("To pass this check, give the routine the standard scheme and its secret.")
    response = Webhook(standard_key(verify.secrets[0])).endpoint_verification_response(challenge)
    return Answer(200, ((b"webhook-challenge-response", response.encode()),))
