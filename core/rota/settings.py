"""Settings, read from `ROTA_*` environment variables."""

import os
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from rota.limits import Limits
from rota.problems import CannotStart

# Each provider's usual key variables, and the model that is the default when one is set.
PROVIDER_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
}
_DEFAULT_MODELS = {
    "anthropic": "claude-sonnet-5-5",
    "openai": "gpt-6.1-sol",
    "google": "gemini-3.8-flash",
}


def _default_model() -> str:
    for provider, variables in PROVIDER_KEYS.items():
        if any(os.environ.get(variable) for variable in variables):
            return f"{provider}:{_DEFAULT_MODELS[provider]}"
    return "echo"


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _networks(value: Any) -> list[IPv4Network | IPv6Network]:
    return [ip_network(item, strict=False) for item in _listed(value)]


def _names_a_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:  # Its message would quote the start of a password that holds a slash.
        return False


def _url(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        for url in _listed(text) if "nats" in schemes else [text.strip()]:
            if url.partition("://")[0].lower() not in schemes:
                raise ValueError(f"must start with {' or '.join(f'{s}://' for s in schemes)}")
            # libpq's URLs may name several hosts, or none.
            if "postgres" not in schemes and not _names_a_host(url):
                raise ValueError("must name a host, with any password in it percent-encoded")
        return text.strip().rstrip("/")

    return AfterValidator(check)


_HttpUrl = Annotated[str, _url("http", "https")]
_Secrets = Annotated[
    list[Annotated[SecretStr, Field(min_length=16)]], NoDecode, BeforeValidator(_listed)
]
_ANY_CASE = BeforeValidator(str.lower)
_Port = Annotated[int, Field(ge=0, le=65535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ROTA_", env_nested_delimiter="__", env_ignore_empty=True, extra="ignore"
    )

    database_url: Annotated[str, _url("postgresql", "postgres"), Field(repr=False)]
    database_connections: Annotated[int, Field(ge=2)] = 8
    database_prepare: bool = True
    nats_url: Annotated[str, _url("nats", "tls"), Field(repr=False)]
    nats_credentials: str | None = None
    nats_ca: str | None = None
    nats_replicas: Annotated[int, Field(ge=1, le=5)] = 1
    nats_stream_bytes: Annotated[int, Field(ge=2**20)] = 2**30

    secret_key: Annotated[_Secrets, Field(min_length=1)]
    operator_token: _Secrets = []

    host: str = "127.0.0.1"
    port: _Port | None = None
    admin_port: _Port = 0
    public_url: _HttpUrl = "http://127.0.0.1:8700"
    hooks_url: _HttpUrl = "http://127.0.0.1:8701"

    smtp_url: Annotated[str, _url("smtp", "smtp+starttls", "smtps")] | None = Field(
        None, repr=False
    )
    mail_from: str = "rota@localhost"

    oidc_issuer: _HttpUrl | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    google_client_id: str | None = None
    google_client_secret: SecretStr | None = None
    microsoft_client_id: str | None = None
    microsoft_client_secret: SecretStr | None = None
    microsoft_tenant: str = "common"
    google_api_url: _HttpUrl = "https://gmail.googleapis.com"
    google_token_url: _HttpUrl = "https://oauth2.googleapis.com/token"
    microsoft_api_url: _HttpUrl = "https://graph.microsoft.com"
    microsoft_login_url: _HttpUrl = "https://login.microsoftonline.com"

    model: str = Field(default_factory=_default_model)
    egress_allow: Annotated[
        list[IPv4Network | IPv6Network], NoDecode, BeforeValidator(_networks)
    ] = []
    lease_seconds: Annotated[float, Field(ge=1, le=3600)] = 30
    runner_capacity: Annotated[int, Field(ge=1)] = 1000
    limits: Limits = Limits()

    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    log_format: Annotated[Literal["json", "text"], _ANY_CASE] = "json"

    @property
    def heartbeat_seconds(self) -> float:
        # Three heartbeats fit in a lease, so one slow write does not cost a run.
        return self.lease_seconds / 3


def load(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        raise CannotStart("; ".join(map(_explain, error.errors())) + ".") from None
    except SettingsError:
        raise CannotStart("ROTA_LIMITS must be a JSON object.") from None


def _explain(fault: Any) -> str:
    """Name the variable and its fault, but not its value, which may be a secret."""
    name = "ROTA_" + "__".join(part for part in fault["loc"] if isinstance(part, str)).upper()
    if fault["type"] == "missing":
        return f"{name} is not set"
    return f"{name}: {fault['msg'].removeprefix('Value error, ')}"
