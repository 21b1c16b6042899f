"""An http connection: an authenticated API under one base URL, with one tool for each method."""

import re
from typing import Any
from urllib.parse import unquote

import httpx

from rota import charsets
from rota.egress import AddressNotAllowed, ResponseTooLarge
from rota.tools.tool import Answer, CredentialRefused, InDoubt, NotSent, Tool, ToolSource

_PATH = {
    "path": {"type": "string", "description": "The path under the base URL, such as /orders/7"},
    "query": {"type": "object", "description": "Query parameters"},
}
_BODY = {
    "body": {"type": "object", "description": "A JSON body"},
    "form": {"type": "object", "description": "Form fields, for an API that takes no JSON"},
}
# A gateway's way of saying that it passed the request on and heard nothing back.
_UNANSWERED = (502, 504)
_CHARSET = re.compile(r"""charset=["']?([\w.:-]+)""", re.IGNORECASE)


def list_tools(source: ToolSource) -> list[Tool]:
    base = httpx.URL(source.url).copy_with(userinfo=b"", query=None)
    return [
        source.tool(
            method,
            f"Send a {method.upper()} request to the {source.name} API at {base}."
            + (f" {source.description}" if method == "get" else ""),
            {
                "type": "object",
                "properties": _PATH if method == "get" else _PATH | _BODY,
                "required": ["path"],
            },
            read=method == "get",
        )
        for method in ("get", "post", "put", "patch", "delete")
    ]


def url_under(base_url: str, path: str, more: dict[str, Any] | None = None) -> httpx.URL:
    """Raises ValueError for a path that would take the credentials anywhere else.

    Neither the path's query nor `more` can replace a parameter that the base URL sets.
    """
    base = httpx.URL(base_url)
    root = str(base.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
    # APIs give the next page as a whole URL.
    path, _, query = path.removeprefix(root + "/").partition("#")[0].partition("?")
    plain = unquote(unquote(path))
    segments = [segment.partition(";")[0].strip() for segment in plain.split("/")]
    if "://" in plain or "\\" in plain or ".." in segments:
        raise ValueError(f"The path must stay under {root}.")
    url = httpx.URL(f"{root}/{path.lstrip('/')}", params=query or None).copy_merge_params(
        more or {}
    )
    return url.copy_with(userinfo=base.userinfo).copy_merge_params(base.params)


def fault_in_call(source: ToolSource, method: str, arguments: dict[str, Any]) -> str | None:
    """What a card or a grant's condition sees of a write must be just what is sent."""
    path = arguments["path"] or ""
    if method != "get" and any(mark in path for mark in "?#"):
        return "The path of a write cannot hold ? or #. Give parameters in `query`."
    if arguments.get("body") is not None and arguments.get("form") is not None:
        return "Give a `body` or a `form`, not both."
    try:
        url_under(source.url, path)
    except (ValueError, httpx.InvalidURL) as error:
        return str(error)
    return None


async def call(
    client: httpx.AsyncClient, source: ToolSource, method: str, arguments: dict[str, Any], hops: int
) -> Answer:
    sends = method != "get"
    try:
        request = client.build_request(
            method.upper(),
            url_under(source.url, arguments["path"] or "", arguments.get("query")),
            headers=[*source.headers, ("Rota-Hops", str(hops))],
            json=arguments.get("body") if sends else None,
            data=arguments.get("form") if sends else None,
        )
    except (ValueError, TypeError, httpx.InvalidURL) as error:
        return Answer(f"The request was not sent. {error}", failed=True)
    try:
        response = await send(client, request, source.name)
    except ResponseTooLarge as error:
        return too_large(error)
    if response.status_code == 401:
        raise CredentialRefused(source.name)
    check_answered(response, source.name)
    head = [f"HTTP {response.status_code}"]
    head += [f"{h}: {response.headers[h]}" for h in ("link", "location") if h in response.headers]
    return Answer("\n".join([*head, "", body_text(response)]), failed=not response.is_success)


async def send(client: httpx.AsyncClient, request: httpx.Request, name: str) -> httpx.Response:
    """Send once, and tell a request that never left from one that was never answered."""
    try:
        return await client.send(request)
    except ResponseTooLarge:
        raise
    except AddressNotAllowed as error:
        raise NotSent(str(error)) from None
    except httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol:
        raise NotSent(f"{name} could not be reached. Check its address.") from None
    except httpx.LocalProtocolError:
        raise NotSent(f"A header of {name} is malformed. Update the connection.") from None
    except httpx.TimeoutException:
        raise InDoubt(f"{name} did not answer in time.") from None
    except httpx.HTTPError:
        raise InDoubt(f"The connection to {name} broke before it answered.") from None
    except httpx.InvalidURL, UnicodeError:  # httpx reads a redirect even if it follows none.
        raise InDoubt(f"{name} redirects to something that is not a web address.") from None


def check_answered(response: httpx.Response, name: str) -> None:
    if response.status_code in _UNANSWERED:
        raise InDoubt(f"{name} answered {response.status_code} from a gateway.")


def body_text(response: httpx.Response) -> str:
    """Not `response.text`, which takes any of Python's codecs, and raises or stalls on some."""
    declared = response.headers.get("content-type", "")
    if "html" in declared:
        declared += " " + response.content[:1024].decode("latin-1")  # Where a <meta> must stand.
    charset = _CHARSET.search(declared)
    return charsets.decode(response.content, charset[1] if charset else "", "replace")


def too_large(error: ResponseTooLarge) -> Answer:
    return Answer(f"The call was made, but its answer cannot be shown. {error} Ask for less.")
