"""Google and Microsoft: where they are, and what Rota asks of them."""

from dataclasses import dataclass

from rota.egress import Egress
from rota.inboxes import oauth
from rota.inboxes.gmail import GmailInbox
from rota.inboxes.graph import GraphInbox
from rota.inboxes.inbox import InboxError
from rota.inboxes.rest import MAX_ANSWER_BYTES, REQUEST_SECONDS
from rota.settings import Settings

_GMAIL = "https://www.googleapis.com/auth/gmail"
_GOOGLE_SCOPE = f"{_GMAIL}.readonly {_GMAIL}.send"
_MICROSOFT_SCOPE = "offline_access User.Read Mail.Read Mail.Send"


@dataclass(frozen=True)
class Connected:
    address: str
    refresh_token: str

    def __repr__(self) -> str:
        return f"Connected({self.address!r})"


def is_offered(settings: Settings, kind: str) -> bool:
    try:
        return bool(client(settings, kind))
    except InboxError:
        return False


def client(settings: Settings, kind: str) -> oauth.Client:
    """`kind` is a connection's kind, or an IMAP connection's OAuth provider."""
    if kind in ("gmail", "google"):
        name, client_id, secret = "Google", settings.google_client_id, settings.google_client_secret
        urls = "https://accounts.google.com/o/oauth2/v2/auth", settings.google_token_url
        scope = _GOOGLE_SCOPE
        # Google gives a refresh token only for offline access, and again only after consent.
        options = {"access_type": "offline", "prompt": "consent"}
    else:
        name, scope = "Microsoft", _MICROSOFT_SCOPE
        client_id, secret = settings.microsoft_client_id, settings.microsoft_client_secret
        base = f"{settings.microsoft_login_url}/{settings.microsoft_tenant}/oauth2/v2.0"
        urls, options = (f"{base}/authorize", f"{base}/token"), {"prompt": "select_account"}
    if not (client_id and secret):
        prefix = f"ROTA_{name.upper()}_CLIENT"
        raise InboxError(
            f"There is no OAuth client for {name}: set {prefix}_ID and {prefix}_SECRET.",
            lasting=True,
        )
    return oauth.Client(name, client_id, secret.get_secret_value(), *urls, scope, options)


def grant(
    settings: Settings,
    egress: Egress,
    kind: str,
    refresh_token: str = "",
    rotated: oauth.Rotated | None = None,
) -> oauth.Grant:
    oauth_client = client(settings, kind)
    http = egress.client(timeout=REQUEST_SECONDS, max_bytes=MAX_ANSWER_BYTES)
    return oauth.Grant(oauth_client, http, refresh_token, rotated)


def rest_inbox(settings: Settings, kind: str, granted: oauth.Grant) -> GmailInbox | GraphInbox:
    if kind == "gmail":
        return GmailInbox(f"{settings.google_api_url}/gmail/v1/users/me/", granted)
    return GraphInbox(f"{settings.microsoft_api_url}/v1.0/", granted)


def begin(settings: Settings, kind: str, redirect_uri: str) -> oauth.Authorization:
    """Where to send a member who wants to connect a `gmail` or `outlook` inbox."""
    return oauth.authorization(client(settings, kind), redirect_uri)


async def finish(
    settings: Settings, egress: Egress, kind: str, redirect_uri: str, code: str, verifier: str
) -> Connected:
    """Call this only once the `state` that came back is known to be the member's own."""
    granted = grant(settings, egress, kind)
    inbox = rest_inbox(settings, kind, granted)
    try:
        await granted.exchange(code, verifier, redirect_uri)
        address = await inbox.address()
        await inbox.latest(1)  # A member can untick a permission on the consent page.
    finally:
        await inbox.close()
    return Connected(address, granted.refresh_token)
