"""Getting a web page, and its text."""

import asyncio
import re
from collections.abc import Callable, Mapping

import httpx

from rota.inboxes.html import html_to_text
from rota.tools import ToolTrouble
from rota.tools.documents import text_of
from rota.tools.http import body_text, send

MAX_REDIRECTS = 5
_TEXT_TYPES = ("text/", "json", "xml", "javascript", "yaml")
_RELATIVE_LINK = re.compile(
    r"""(\bhref\s*+=\s*+["'])(?![a-z]++:|#)([^"'<>\s]{1,2000}+)""", re.IGNORECASE
)


async def get(
    url: httpx.URL,
    client_for: Callable[[httpx.URL], httpx.AsyncClient],
    headers: Mapping[str, str] | None = None,
) -> httpx.Response:
    """`client_for` is asked again at each redirect. Raises ToolTrouble or ResponseTooLarge."""
    request = client_for(url).build_request("GET", url, headers=headers)
    for _ in range(MAX_REDIRECTS + 1):
        response = await send(client_for(request.url), request, request.url.host)
        if response.next_request is None:
            return response
        request = response.next_request
    raise ToolTrouble("It redirects too many times.")


async def text_in(response: httpx.Response) -> str:
    """Raises Unreadable."""
    content_type = response.headers.get("content-type", "").lower()
    if "html" in content_type:
        return await asyncio.to_thread(_page_text, body_text(response), response.url)
    if any(word in content_type for word in _TEXT_TYPES) or not response.content:
        return body_text(response)
    return await text_of(response.content)


def _page_text(html: str, base: httpx.URL) -> str:
    """With its links made whole, since the model may follow only those that it can quote."""

    def whole(link: re.Match[str]) -> str:
        try:
            return f"{link[1]}{base.join(link[2])}"
        except httpx.InvalidURL, ValueError:
            return link[0]

    return html_to_text(_RELATIVE_LINK.sub(whole, html))
