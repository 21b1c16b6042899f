"""Fetching a page. A URL can carry data out, so only one that the model did not make up is free."""

import asyncio
import re
from collections.abc import Iterable
from urllib.parse import unquote

import httpx

from rota.connections import Effect
from rota.egress import InvalidUrl, ResponseTooLarge, host_of
from rota.inboxes.html import html_to_text
from rota.names import Config
from rota.tools import Answer, ToolTrouble
from rota.tools.documents import Unreadable, text_of
from rota.tools.http import send
from rota.tools.results import shortened
from rota_runner.agents.usable import Arguments, BuiltIn

MAX_REDIRECTS = 5
_URL = re.compile(r"https?://[^\s<>\"`]+", re.IGNORECASE)
_TEXT_TYPES = ("text/", "json", "xml", "javascript", "yaml")


class FetchUrl(BuiltIn):
    """Get the text of a web page, text file or PDF. A URL from your instruction or from a page
    that you fetched must be given exactly as it stands there; others may need approval."""

    class Shape(Config):
        url: str

    name, shape, reads_outside = "fetch_url", Shape, True

    def fault(self, arguments: Arguments) -> str | None:
        if fault := super().fault(arguments):
            return fault
        try:
            host_of(arguments["url"])
            _ = httpx.URL(arguments["url"]).host
        except (InvalidUrl, httpx.InvalidURL, UnicodeError) as error:
            return str(error)
        return None

    def effect(self, arguments: Arguments) -> Effect:
        url = arguments["url"]
        return "read" if self._is_allowed(httpx.URL(url)) or self._is_known(url) else "write"

    def purpose(self, arguments: Arguments) -> str:
        return "fetch a URL that is not in its instruction, which could carry data out"

    async def call(self, arguments: Arguments, key: str) -> Answer:
        url, kit = httpx.URL(arguments["url"]), self.attempt.kit
        # On an allowed host the model chose the URL freely, so a redirect could take its words out.
        stays_allowed = self._is_allowed(url) and not self._is_known(arguments["url"])
        try:
            for _ in range(MAX_REDIRECTS + 1):
                client = kit.pages if self._is_allowed(url) else kit.public_pages
                request = client.build_request(
                    "GET", url, headers={"Rota-Hops": str(self.attempt.hops)}
                )
                response = await send(client, request, url.host)
                if response.next_request is None:
                    return await _read(response)
                url = response.next_request.url
                if stays_allowed and not self._is_allowed(url):
                    return Answer(f"It redirects to another host: {url}", failed=True)
        except (ToolTrouble, ResponseTooLarge, Unreadable, httpx.InvalidURL) as error:
            return Answer(str(error), failed=True)
        return Answer("It redirects too many times.", failed=True)

    def _is_allowed(self, url: httpx.URL) -> bool:
        return is_among(url, self.attempt.run.plan.agent.allowed_hosts)

    def _is_known(self, url: str) -> bool:
        if any(stands_in(url, text) for text in self.attempt.instructions):
            return True
        results = self.attempt.record.all("result")
        fetches = [step for step in results if step["tool"] == self.name and step.get("outside")]
        # A page can repeat what it was asked for, which would launder a URL of the model's own.
        asked = [str(step["arguments"]["url"]) for step in fetches]
        if any(each != url and _plain(url) in _plain(each)[1:] for each in asked):
            return False
        return any(stands_in(url, step["text"]) for step in fetches if step["status"] == "done")


def is_among(url: httpx.URL, hosts: Iterable[str]) -> bool:
    """Each of `hosts` is `host`, `host:port` or `*.domain`."""
    port = url.port or (443 if url.scheme == "https" else 80)
    names = {url.host, url.raw_host.decode(), f"[{url.host}]"}
    names |= {f"*.{name.split('.', n)[n]}" for name in names for n in range(1, name.count(".") + 1)}
    return any(host.lower() in (name, f"{name}:{port}") for host in hosts for name in names)


def stands_in(url: str, text: str) -> bool:
    """Word for word: the whole of a URL in the text, give or take the punctuation after it."""
    return url in text and any(
        found.startswith(url) and not found[len(url) :].strip(".,;:!?)]}'*_")
        for found in _URL.findall(text.replace("](", "] ("))
    )


def _plain(url: str) -> str:
    return unquote(unquote(url))


async def _read(response: httpx.Response) -> Answer:
    content_type = response.headers.get("content-type", "").lower()
    if "html" in content_type:
        text = await asyncio.to_thread(_page_text, response.text, response.url)
    elif any(word in content_type for word in _TEXT_TYPES) or not response.content:
        text = response.text
    else:
        text = await text_of(response.content)
    head = "" if response.is_success else f"HTTP {response.status_code}\n\n"
    return Answer(shortened(head + text), failed=not response.is_success)


def _page_text(html: str, base: httpx.URL) -> str:
    """With its links made whole, since the model may follow only those that it can quote."""

    def whole(link: re.Match[str]) -> str:
        try:
            return f"{link[1]}{base.join(link[2])}"
        except (httpx.InvalidURL, ValueError):
            return link[0]

    relative = r"""(\bhref\s*+=\s*+["'])(?![a-z]++:|#)([^"'<>\s]{1,2000}+)"""
    return html_to_text(re.sub(relative, whole, html, flags=re.IGNORECASE))
