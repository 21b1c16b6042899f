"""Connecting a Google or Microsoft inbox through OAuth, and keeping its access token fresh."""

import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import httpx

from rota.egress import AddressNotAllowed, ResponseTooLarge
from rota.inboxes.inbox import InboxError

# A token is renewed this long before it ends, so that none expires in the middle of a check.
EXPIRY_MARGIN_SECONDS = 120
_REVOKED = ("invalid_grant", "interaction_required", "consent_required")
_PASSING = ("server_error", "internal_failure", "temporarily_unavailable")

# Takes the old refresh token and the new one.
Rotated = Callable[[str, str], Awaitable[None]]


@dataclass(frozen=True)
class Client:
    """The operator's OAuth client at one provider."""

    provider: str
    client_id: str
    client_secret: str = field(repr=False)
    authorize_url: str
    token_url: str
    scope: str
    authorize_options: dict[str, str]


@dataclass(frozen=True)
class Authorization:
    """Send the member to `url`. Keep the rest where only their browser's return can claim it."""

    url: str
    state: str
    verifier: str = field(repr=False)


def authorization(client: Client, redirect_uri: str) -> Authorization:
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(64)
    url = prepare_grant_uri(
        client.authorize_url,
        client.client_id,
        "code",
        redirect_uri,
        client.scope,
        state,
        code_challenge=create_s256_code_challenge(verifier),
        code_challenge_method="S256",
        **client.authorize_options,
    )
    return Authorization(url, state, verifier)


class Grant:
    """A member's consent, as access tokens. `rotated` is told of each new refresh token."""

    def __init__(
        self,
        client: Client,
        http: httpx.AsyncClient,
        refresh_token: str = "",
        rotated: Rotated | None = None,
    ) -> None:
        self.refresh_token = refresh_token
        self._client, self.http, self._rotated = client, http, rotated
        self._access_token, self._fresh_until = "", 0.0

    async def exchange(self, code: str, verifier: str, redirect_uri: str) -> None:
        """Turn the code that the member came back with into tokens."""
        await self._request(
            "authorization_code", code=code, code_verifier=verifier, redirect_uri=redirect_uri
        )
        if not self.refresh_token:
            raise InboxError(f"{self._client.provider} gave no lasting access.", lasting=True)

    async def access_token(self) -> str:
        if time.monotonic() >= self._fresh_until:
            await self._request("refresh_token", refresh_token=self.refresh_token)
        return self._access_token

    def forget_access_token(self) -> None:
        self._fresh_until = 0

    async def _request(self, grant_type: str, **fields: str) -> None:
        client = self._client
        form = {"client_id": client.client_id, "client_secret": client.client_secret, **fields}
        try:
            response = await self.http.post(
                client.token_url, data={"grant_type": grant_type, **form}
            )
            answer: dict[str, Any] = dict(response.json())
            lifetime = float(answer.get("expires_in", 3600))
        except AddressNotAllowed as error:
            raise InboxError(str(error), lasting=True) from None
        except httpx.HTTPError, ResponseTooLarge, ValueError, TypeError:
            raise InboxError(f"{client.provider}'s sign-in service did not answer.") from None
        if not answer.get("access_token"):
            raise _refusal(client.provider, response.status_code, str(answer.get("error", "")))
        # Google sends no new refresh token, and the old one goes on working.
        if (renewed := answer.get("refresh_token")) and renewed != self.refresh_token:
            if self._rotated:
                await self._rotated(self.refresh_token, renewed)
            self.refresh_token = renewed
        self._access_token = answer["access_token"]
        self._fresh_until = time.monotonic() + lifetime - EXPIRY_MARGIN_SECONDS


def _refusal(provider: str, status: int, code: str) -> InboxError:
    if status == 429 or status >= 500 or code in _PASSING:
        return InboxError(f"{provider}'s sign-in service is busy.")
    if code in _REVOKED:
        return InboxError(
            f"{provider} says that Rota's access was revoked or has expired. "
            "Connect the inbox again.",
            lasting=True,
        )
    return InboxError(
        f"{provider} refused Rota's OAuth client ({code[:60] or status}). "
        f"The operator should check the ROTA_{provider.upper()}_* settings.",
        lasting=True,
    )
