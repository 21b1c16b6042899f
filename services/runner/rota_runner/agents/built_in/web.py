"""Fetching a page. A URL can carry data out, so only one that the model did not make up is free."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

import httpx

from rota.connections import Effect
from rota.egress import InvalidUrl, ResponseTooLarge, host_of
from rota.names import Config
from rota.tools import Answer, ToolTrouble
from rota.tools.documents import Unreadable
from rota.tools.results import shortened
from rota_runner.agents import pages
from rota_runner.agents.usable import Arguments, BuiltIn

_URL = re.compile(r"https?://[^\s<>\"`]+", re.IGNORECASE)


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

        def client_for(hop: httpx.URL) -> httpx.AsyncClient:
            if self._is_allowed(hop):
                return kit.pages
            if stays_allowed:
                raise ToolTrouble(f"It redirects to another host: {hop}")
            return kit.public_pages

        try:
            response = await pages.get(url, client_for, {"Rota-Hops": str(self.attempt.hops)})
            text = await pages.text_in(response)
        except (ToolTrouble, ResponseTooLarge, Unreadable) as error:
            return Answer(shortened(str(error)), failed=True)
        head = "" if response.is_success else f"HTTP {response.status_code}\n\n"
        return Answer(shortened(head + text), failed=not response.is_success)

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
