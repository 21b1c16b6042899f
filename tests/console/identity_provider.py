"""An OpenID Connect provider on pyop, which shares no code with Rota's client."""

from urllib.parse import urlsplit

from Cryptodome.PublicKey import RSA
from jwkest.jwk import RSAKey
from pyop.authz_state import AuthorizationState
from pyop.exceptions import OAuthError
from pyop.provider import Provider
from pyop.subject_identifier import HashBasedSubjectIdentifierFactory
from pyop.userinfo import Userinfo

from tests.support.sink import Reply, Sink


class IdentityProvider(Sink):
    def __init__(self):
        super().__init__(self._route)
        self.client = {"client_secret": "secret", "response_types": ["code"]}
        self._people = {}
        metadata = {"issuer": "https://example.com", "jwks_uri": f"{self.url}/jwks"}
        for name in ("authorization", "token", "userinfo"):
            metadata[f"{name}_endpoint"] = f"{self.url}/{name}"
        metadata |= {"scopes_supported": ["openid", "email"], "subject_types_supported": ["public"]}
        self.provider = Provider(
            RSAKey(key=RSA.generate(2048), alg="RS256", use="sig", kid="only"),
            metadata,
            AuthorizationState(HashBasedSubjectIdentifierFactory("salt")),
            {"rota": self.client},
            Userinfo(self._people),
        )
        # pyop insists on HTTPS until it is set up.
        self.provider.configuration_information["issuer"] = self.url

    def settings(self):
        return {"oidc_issuer": self.url, "oidc_client_id": "rota", "oidc_client_secret": "secret"}

    def sign_in(self, query, in_token=True, **claims):
        """Be that person at the provider's page, and return where it sends the browser back to."""
        self._people["person"] = {key: value for key, value in claims.items() if value is not None}
        asked = self.provider.parse_authentication_request(query)
        self._in_token = self._people["person"] if in_token else {}
        return self.provider.authorize(asked, "person").request(asked["redirect_uri"])

    def _route(self, request):
        headers = {"Authorization": request.headers.get("authorization", "")}
        try:
            match urlsplit(request.path).path:
                case "/token":
                    body = request.body.decode()
                    answer = self.provider.handle_token_request(body, headers, self._in_token)
                case "/userinfo":
                    answer = self.provider.handle_userinfo_request("", headers)
                case "/jwks":
                    return Reply(body=self.provider.jwks)
                case _:
                    answer = self.provider.provider_configuration
        except OAuthError as error:
            return Reply(400, {"error": error.oauth_error})
        return Reply(body=answer.to_dict())
