"""Signing in at the operator's OpenID Connect provider."""

import asyncio
import importlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rota.problems import Problem, forbidden
from rota.settings import Settings

log = logging.getLogger(__name__)


class Provider:
    """The issuer is the operator's choice and often private, so the egress guard is not asked."""

    def __init__(self, settings: Settings) -> None:
        self.is_offered = bool(settings.oidc_issuer and settings.oidc_client_id)
        self._settings = settings
        self._redirect_uri = f"{settings.public_url}/sign-in/oidc/callback"
        self._made: Any = None

    async def begin(self) -> dict[str, str]:
        """The `url` to visit, and the `state`, `nonce` and `code_verifier` to keep meanwhile."""
        with _explaining():
            client = await self._client()
            return dict(await client.create_authorization_url(self._redirect_uri))

    async def email_of(self, code: str, verifier: str, nonce: str) -> str:
        with _explaining():
            client = await self._client()
            token = await client.fetch_access_token(
                self._redirect_uri, code=code, code_verifier=verifier
            )
            claims = await client.parse_id_token(token, nonce)
            if claims is None:
                raise ValueError("The provider sent no ID token.")
            if "email" not in claims or "email_verified" not in claims:
                claims = await client.userinfo(token={**token, "userinfo": claims})
        # Where anyone can type any address into a profile, an unverified one proves nothing.
        if not claims.get("email") or claims.get("email_verified") not in (True, "true"):
            raise forbidden("Your identity provider has not verified your email address.")
        return str(claims["email"]).strip().lower()

    async def _client(self) -> Any:
        if self._made is None:
            name, settings = "authlib.integrations.starlette_client", self._settings
            authlib = await asyncio.to_thread(importlib.import_module, name)
            secret = settings.oidc_client_secret
            self._made = authlib.OAuth().register(
                "rota",
                client_id=settings.oidc_client_id,
                client_secret=secret and secret.get_secret_value(),
                server_metadata_url=f"{settings.oidc_issuer}/.well-known/openid-configuration",
                client_kwargs={
                    "scope": "openid email",
                    "code_challenge_method": "S256",
                    "timeout": 10,
                },
            )
        return self._made


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Authlib passes on whatever a provider's odd answer causes.
        # Only names are logged: the text of these errors can quote a token.
        cause = {"cause": type(error).__name__, "code": getattr(error, "error", None)}
        log.warning("Signing in through the identity provider failed.", extra=cause)
        detail = "Your identity provider could not be reached, or its answer was not valid."
        raise Problem(502, "provider_failed", detail) from None
