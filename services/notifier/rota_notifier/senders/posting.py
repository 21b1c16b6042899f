"""Posting a result to a connection's URL, and what each answer means."""

from collections.abc import Callable, Container
from contextlib import suppress
from functools import cached_property
from typing import Any

import httpx

from rota import connections
from rota.db import Row
from rota.egress import AddressNotAllowed, ResponseTooLarge
from rota.service import Service
from rota_notifier.outcomes import Outcome
from rota_notifier.senders.sender import RESULT_IS_GONE

SECONDS = 30
_LONGEST_RETRY_AFTER = 3600
# Enough for an error code. Only the status decides.
_ANSWER_BYTES = 4096


class Poster:
    def __init__(self, service: Service) -> None:
        self._service, self.public_url = service, service.settings.public_url

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        return self._service.egress.client(timeout=SECONDS, max_bytes=_ANSWER_BYTES)

    async def post(
        self,
        delivery: Row,
        body: bytes,
        *,
        final: Container[int],
        sign: Callable[[Any], dict[str, str]] = lambda _: {},
        explain: Callable[[bytes], str] = lambda _: "",
    ) -> Outcome:
        """The connection is read at each try, so mending it mends what is waiting."""
        name = delivery.to
        if delivery.result is None:
            return RESULT_IS_GONE
        if delivery.config is None or delivery.deleted_at:
            return Outcome("failed", f"The connection {name} was deleted.")
        connection: Any = connections.opened(self._service.db.secrets, delivery)
        hops = str(delivery.content["hops"] + 1)
        headers = {"Content-Type": "application/json", "Rota-Hops": hops, **sign(connection)}
        said = b""
        try:
            posting = self._client.stream("POST", connection.url, content=body, headers=headers)
            async with posting as answer:
                with suppress(httpx.HTTPError, ResponseTooLarge):
                    said = await answer.aread()
        except AddressNotAllowed as error:
            return Outcome("down", str(error))
        except httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL:
            return Outcome("down", f"{name} cannot be reached, or its certificate is not trusted.")
        except httpx.TimeoutException:
            return Outcome("faulted", f"{name} did not answer within {SECONDS} seconds.")
        except httpx.HTTPError:
            return Outcome("faulted", f"{name} hung up without an answer.")

        status = answer.status_code
        message = f"{name} answered {status}{'' if answer.is_success else explain(said)}."
        if answer.is_success:
            return Outcome("delivered", message)
        if status in final:
            return Outcome("failed", f"{message} Check the connection.")
        if 300 <= status < 400:
            return Outcome("down", f"{message} Redirects are not followed: give the final URL.")
        return Outcome("down" if status == 429 else "faulted", message, _retry_after(answer))


def _retry_after(answer: httpx.Response) -> float | None:
    with suppress(ValueError):
        return min(max(int(answer.headers.get("Retry-After", "")), 1), _LONGEST_RETRY_AFTER)
    return None
