"""The four kinds of model provider. Each SDK is imported when a run first needs it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import httpx2
    from pydantic_ai.models import Model

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class ModelSource:
    """A model and how to reach it. The operator's own is reached as the environment says."""

    protocol: str
    name: str
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    operators: bool = False

    @property
    def key(self) -> str:
        # Given no key, an SDK would send the operator's from the environment.
        return self.api_key or "none"


def build_model(source: ModelSource, http: httpx2.AsyncClient | None) -> Model:
    """Slow: it imports an SDK. `http` is the guarded client, or None for the operator's models."""
    kind = source.protocol
    if kind == "openai":
        url = os.environ.get("OPENAI_BASE_URL") if source.operators else source.base_url
        # Only OpenAI itself is known to offer its Responses API.
        kind = "openai" if (url or OPENAI_URL).rstrip("/") == OPENAI_URL else "compatible"
        source = ModelSource(kind, source.name, url, source.api_key, source.operators)
    return BUILDERS[kind](source, http)


def _anthropic(source: ModelSource, http: httpx2.AsyncClient | None) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = _sdk_client(AsyncAnthropic, source, http, "https://api.anthropic.com")
    return AnthropicModel(source.name, provider=AnthropicProvider(anthropic_client=client))


def _openai(source: ModelSource, http: httpx2.AsyncClient | None) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = _sdk_client(AsyncOpenAI, source, http, OPENAI_URL)
    return OpenAIResponsesModel(source.name, provider=OpenAIProvider(openai_client=client))


def _compatible(source: ModelSource, http: httpx2.AsyncClient | None) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    client = _sdk_client(AsyncOpenAI, source, http, OPENAI_URL)
    provider = OpenAICompatibleProvider("compatible", openai_client=client)
    return OpenAIChatModel(source.name, provider=provider)


def _google(source: ModelSource, http: httpx2.AsyncClient | None) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    url = source.base_url or (None if http is None else "https://generativelanguage.googleapis.com")
    provider = GoogleProvider(api_key=source.key, base_url=url, http_client=http)
    return GoogleModel(source.name, provider=provider)


def _sdk_client(sdk: Any, source: ModelSource, http: Any, usual_url: str) -> Any:
    """Anthropic's and OpenAI's clients are made alike. Retrying is left to `Models`."""
    if source.operators:
        return sdk(api_key=source.key, base_url=source.base_url, max_retries=0)
    url = source.base_url or usual_url
    client = sdk(api_key=source.key, base_url=url, http_client=http, max_retries=0)
    # These come from the operator's environment, and no argument turns that off.
    client._custom_headers = {}
    client.organization = client.project = client.admin_api_key = None
    return client


BUILDERS: dict[str, Callable[[ModelSource, httpx2.AsyncClient | None], Model]] = {
    "anthropic": _anthropic,
    "openai": _openai,
    "compatible": _compatible,
    "google": _google,
}
