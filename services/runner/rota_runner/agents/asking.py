"""Asking a model for one reply: reused providers, retries of passing errors, and prices."""

import asyncio
import random
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from rota.connections import Price
from rota.egress import AddressNotAllowed, Egress, ResponseTooLarge
from rota.tools.importing import off_the_loop
from rota.tools.results import without_secrets
from rota_runner.agents.providers import ModelSource, build_model

# A request that hangs is given up after this, and tried again if the run has time.
REQUEST_SECONDS = 600.0
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30.0
MODELS_KEPT = 256
DETAIL_CHARACTERS = 300
_PASSING_STATUSES = (408, 429)
_PASSING = (exceptions.ModelConnectionError, exceptions.ModelUnavailableError)
_ADVICE = {
    401: "Check its API key.",
    403: "Check its API key.",
    404: "Check the model's name and URL.",
    429: "Check the provider's rate limits and credit.",
}


class ModelFailed(Exception):
    """The message is a sentence for the routine's owner."""


class ContextFull(ModelFailed):
    """The conversation is longer than the model can read."""


class Models:
    def __init__(self, egress: Egress) -> None:
        self._http = egress.client2(timeout=REQUEST_SECONDS)
        self._building = asyncio.Lock()
        self._built: dict[ModelSource, Model] = {}

    async def get(self, source: ModelSource) -> Model:
        """Building a provider costs 40 ms, and its first import a second."""
        if source not in self._built:
            async with self._building:
                if source not in self._built:
                    if len(self._built) >= MODELS_KEPT:
                        del self._built[next(iter(self._built))]
                    http = None if source.operators else self._http
                    self._built[source] = await off_the_loop(_ready_model, source, http)
        return self._built[source]

    async def window_of(self, source: ModelSource) -> int | None:
        """How many tokens the model can read, if that is known."""
        try:
            return (await self.get(source)).context_window
        except Exception as error:
            raise _failure(error, source, 1) from None

    async def ask(
        self,
        source: ModelSource,
        messages: Sequence[ModelMessage],
        offer: ModelRequestParameters,
        *,
        effort: Any = None,
        deadline: float,
    ) -> ModelResponse:
        """`deadline` is on the event loop's clock. No retry is begun that would start after it."""
        settings = ModelSettings(thinking=effort) if effort else ModelSettings()
        if source.protocol == "anthropic":
            # Each step sends the last one's prompt again. The other providers cache it unasked.
            settings["cache"] = True
        for tries in count(1):
            try:
                model = await self.get(source)
                return await model_request(
                    model, messages, model_settings=settings, model_request_parameters=offer
                )
            except Exception as error:
                pause = _pause_after(error, tries)
                if pause is None or asyncio.get_running_loop().time() + pause >= deadline:
                    raise _failure(error, source, tries) from None
            await asyncio.sleep(pause)
        raise AssertionError

    async def aclose(self) -> None:
        await self._http.aclose()


def cost_of(reply: ModelResponse, price: Price | None) -> float | None:
    """Dollars, or None if unknown. A connection's own `price` comes before the public list."""
    usage = reply.usage
    if usage.unmeasured_requests:
        return None
    if price is not None:
        return (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6
    if not _is_priced(reply.model_name, reply.provider_name, reply.provider_url):
        return None
    return float(reply.cost().total_price)


@lru_cache(MODELS_KEPT)
def _is_priced(model: str | None, provider: str | None, url: str | None) -> bool:
    """Remembered, because a miss searches every provider's price list."""
    try:
        ModelResponse([], model_name=model, provider_name=provider, provider_url=url).cost()
    except LookupError, ValueError:
        return False
    return True


def _ready_model(source: ModelSource, http: Any) -> Model:
    model = build_model(source, http)
    model.profile  # noqa: B018 (loads the price list, which is better done off the event loop)
    return model


def _refusal(error: BaseException | None) -> BaseException | None:
    """The egress guard's error, which an SDK wraps as a connection error."""
    while error is not None and not isinstance(error, AddressNotAllowed | ResponseTooLarge):
        error = error.__cause__
    return error


def _pause_after(error: Exception, tries: int) -> float | None:
    """How long to wait before trying again, or None if that cannot help."""
    if _refusal(error) or isinstance(error, exceptions.ModelQuotaExceededError):
        return None
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else 0
    if not (status >= 500 or status in _PASSING_STATUSES or isinstance(error, _PASSING)):
        return None
    backoff: float = min(FIRST_PAUSE * 2 ** min(tries - 1, 10), LONGEST_PAUSE)
    return max(getattr(error, "retry_after", None) or 0, backoff * random.uniform(0.5, 1))


def _failure(error: Exception, source: ModelSource, tries: int) -> ModelFailed:
    model = f"The model {source.name}"
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return ContextFull(f"{model} cannot read this much. Give the routine less to read.")
    if refusal := _refusal(error):
        return ModelFailed(f"{model} could not be used: {refusal}")
    if isinstance(error, exceptions.ModelHTTPError):
        secrets = [secret for secret in (source.api_key, source.base_url) if secret]
        detail = without_secrets(_said(error.body), secrets)[:DETAIL_CHARACTERS].rstrip(".")
        # A refusal quotes part of the key, which no replacing would find.
        said = f": {detail}" if detail and error.status_code not in (401, 403) else ""
        what = f"answered HTTP {error.status_code}{said}"
        advice = _ADVICE.get(
            error.status_code, "Check the provider's status and the model's settings."
        )
    elif isinstance(error, _PASSING):
        what, advice = "could not be reached", "Check that its server is up."
    elif isinstance(error, exceptions.UserError):
        what, advice = "does not take this run's tools or settings", str(error)[:DETAIL_CHARACTERS]
    else:
        what = f"gave an answer that could not be read ({type(error).__name__})"
        advice = "Check the connection's URL and protocol."
    tried = f" Rota tried {tries} times." if tries > 1 else ""
    return ModelFailed(f"{model} {what}.{tried} {advice}")


def _said(body: object) -> str:
    while isinstance(body, dict):
        body = body.get("error") or body.get("message")
    return " ".join(str(body or "").split())
