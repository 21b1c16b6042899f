"""What the Gmail API and Microsoft Graph have in common: tokens, throttling and errors."""

import asyncio
from typing import Any

import httpx
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from rota.egress import AddressNotAllowed, ResponseTooLarge
from rota.inboxes.inbox import InboxError
from rota.inboxes.oauth import Grant
from rota.tools import InDoubt

# Exchange takes mail of up to 150 MB, and Gmail's 50 MB grows by a third in its JSON.
MAX_ANSWER_BYTES = 160 * 2**20
REQUEST_SECONDS = 120
# Gmail often throttles with no Retry-After.
THROTTLED_SECONDS = 10
MAX_RETRY_AFTER_SECONDS = 3600
_THROTTLED = ("rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded")


class Answer(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Gone(InboxError):
    """The email, or the cursor, no longer exists."""


class RestInbox:
    name: str
    read_headers: tuple[tuple[str, str], ...] = ()

    def __init__(self, base_url: str, grant: Grant) -> None:
        self._base_url, self._http, self._grant = base_url, grant.http, grant

    async def wait(self, woken: asyncio.Event) -> None:
        await woken.wait()

    async def close(self) -> None:
        await self._http.aclose()

    async def _get[A: Answer](
        self, shape: type[A], path: str, query: dict[str, Any] | None = None
    ) -> A:
        try:
            return shape.model_validate_json(await self._download(path, query))
        except ValidationError:
            raise InboxError(f"{self.name} gave an answer that Rota cannot read.") from None

    async def _download(self, path: str, query: dict[str, Any] | None = None) -> bytes:
        try:
            response = await self._request("GET", path, dict(self.read_headers), params=query)
            if response.status_code == 401:  # A token can be withdrawn before it expires.
                response = await self._request("GET", path, dict(self.read_headers), params=query)
        except httpx.HTTPError, ResponseTooLarge:
            raise InboxError(f"{self.name} did not answer.") from None
        if not response.is_success:
            raise self._refusal(response)
        return response.content

    async def _send(self, path: str, content_type: str, body: bytes) -> None:
        try:
            response = await self._request(
                "POST", path, {"Content-Type": content_type}, content=body
            )
        except httpx.ConnectError, httpx.ConnectTimeout:
            raise InboxError(f"{self.name} could not be reached.") from None
        except httpx.HTTPError, ResponseTooLarge:
            raise InDoubt(f"{self.name} did not answer.") from None
        if response.is_server_error:
            raise InDoubt(f"{self.name} answered {response.status_code}.")
        if not response.is_success:
            raise self._refusal(response)

    async def _request(
        self, method: str, path: str, headers: dict[str, str], **options: Any
    ) -> httpx.Response:
        url = httpx.URL(self._base_url).join(path)
        if url.join("/") != httpx.URL(self._base_url).join("/"):
            raise Gone(f"{self.name} gave a link to another host, which Rota does not follow.")
        headers["Authorization"] = f"Bearer {await self._grant.access_token()}"
        try:
            response = await self._http.request(method, url, headers=headers, **options)
        except AddressNotAllowed as error:
            raise InboxError(str(error), lasting=True) from None
        if response.status_code == 401:
            self._grant.forget_access_token()
        return response

    def _refusal(self, response: httpx.Response) -> InboxError:
        status, code = response.status_code, _error_code(response)
        said = f"{self.name} answered {status}{f' ({code})' if code else ''}."
        if status in (429, 503) or code in _THROTTLED:
            asked = response.headers.get("retry-after", "")
            seconds = float(asked) if asked.isdecimal() else THROTTLED_SECONDS
            return InboxError(
                f"{said} It asks Rota to slow down.",
                retry_after=min(seconds, MAX_RETRY_AFTER_SECONDS),
            )
        if status in (401, 403) or code.startswith("MailboxNotEnabled"):
            return InboxError(
                f"{said} Connect the inbox again, and allow all that is asked.", lasting=True
            )
        if status in (404, 410) or code.lower().startswith(("syncstate", "resync")):
            return Gone(said)
        return InboxError(said)


def _error_code(response: httpx.Response) -> str:
    try:
        error = response.json()["error"]
        return str(error["errors"][0]["reason"] if "errors" in error else error["code"])[:60]
    except ValueError, LookupError, TypeError:
        return ""
