"""The HTTP API, as the commands call it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from rota_cli import data_dir
from rota_cli.data_dir import DataDir
from rota_cli.failure import Failure

if TYPE_CHECKING:
    import httpx

Object = dict[str, Any]

PAGE = 200
TIMEOUT_SECONDS = 60


class Refusal(Failure):
    """A problem+json answer."""

    def __init__(self, status: int, problem: Object) -> None:
        self.status = status
        self.code: str = problem.get("code", "")
        self.errors = [(each["field"], each["message"]) for each in problem.get("errors") or []]
        faults = [f"{field}: {message}" if field else message for field, message in self.errors]
        if len(faults) > 1:
            super().__init__("\n  ".join([f"{len(faults)} things need mending:", *faults]))
        elif status == 401:
            super().__init__(f"{problem['detail']} Check ROTA_TOKEN.")
        else:
            super().__init__(faults[0] if faults else problem["detail"])


class Client:
    def __init__(self, url: str, token: str) -> None:
        import httpx

        self.url = url.rstrip("/")
        if not token.isascii() or not token.isprintable():
            raise Failure("ROTA_TOKEN holds characters that no token has.")
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise Failure(f"ROTA_URL is not a URL: {error}") from error
        if address.scheme not in ("http", "https"):
            raise Failure("ROTA_URL must start with http:// or https://")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            timeout=TIMEOUT_SECONDS,
            # A proxy cannot reach this machine's loopback address, and should not see the token.
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
            # Plain HTTP has nothing to verify, and loading certificates is slow.
            verify=address.scheme == "https",
        )

    def get(self, path: str, /, **query: Any) -> Any:
        return self.request("GET", path, query=query)

    def post(self, path: str, /, **body: Any) -> Any:
        return self.request("POST", path, body=given(body))

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Object | None = None,
        body: Any = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> Any:
        """`body` is bytes of JSON, or a value to send as JSON."""
        # json.dumps escapes what a terminal in another encoding leaves in an argument.
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        with self._reaching():
            response = self._http.request(
                method,
                path,
                params=given(query or {}) or None,
                content=content,
                timeout=timeout,
                headers={"Content-Type": "application/json"},
            )
        return self._read(response)

    def items(self, path: str, /, limit: int | None = None, **query: Any) -> list[Object]:
        """The newest `limit` of a list, or all of it."""
        return list(islice(self._pages(path, query | {"limit": min(limit or PAGE, PAGE)}), limit))

    def find(self, noun: str, name: str) -> Object:
        """Return the routine, agent, skill or connection that has this name or ID."""
        path = f"/v1/{noun}s"
        if name.strip() and (found := self.items(path, name=name)):
            return found[0]
        try:
            return self.by_id(noun, name)
        except Refusal as refusal:
            if refusal.status != 404:
                raise
        from difflib import get_close_matches

        names = {each["name"].casefold(): each["name"] for each in self.items(path, limit=1000)}
        wanted = name.casefold()
        near = get_close_matches(wanted, names) or [each for each in names if wanted in each]
        hint = f'Did you mean "{names[near[0]]}"?' if near else f"`rota {noun}s` lists them."
        raise Failure(f'There is no {noun} named "{name}". {hint}')

    def id_of(self, noun: str, name: str | None) -> str | None:
        return None if name is None else str(self.find(noun, name)["id"])

    def by_id(self, noun: str, object_id: str) -> Object:
        found: Object = self.get(path_of(noun, object_id))
        return found

    def events(self, last_id: str | None, **query: Any) -> Iterator[tuple[str | None, Object]]:
        """Yield each server-sent event, with the ID to resume after, until the stream breaks."""
        headers = given({"Accept": "text/event-stream", "Last-Event-ID": last_id})
        with (
            self._reaching(),
            self._http.stream("GET", "/v1/events", params=given(query), headers=headers) as answer,
        ):
            if not answer.is_success:
                answer.read()
                self._read(answer)
            rest = b""
            # Not iter_lines, which also breaks at the line separators that JSON may hold.
            for chunk in answer.iter_bytes():
                *blocks, rest = (rest + chunk.replace(b"\r", b"")).split(b"\n\n")
                for block in blocks:
                    fields = dict(line.partition(":")[::2] for line in block.decode().split("\n"))
                    last_id = fields.get("id", "").strip() or last_id
                    if "data" in fields:
                        yield last_id, json.loads(fields["data"])

    def _pages(self, path: str, query: Object) -> Iterator[Object]:
        while True:
            page = self.get(path, **query)
            yield from page["items"]
            if not page.get("next_cursor"):
                return
            query["cursor"] = page["next_cursor"]

    def _read(self, response: httpx.Response) -> Any:
        if response.status_code == 204:
            return None
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if response.is_success and answer is not None:
            return answer
        if isinstance(answer, dict) and "detail" in answer:
            raise Refusal(response.status_code, answer)
        fault = Unreachable if response.is_server_error else Failure
        raise fault(
            f"{self.url} answered {response.status_code} {response.reason_phrase}, and not as "
            "Rota's API does. Check ROTA_URL."
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        import httpx

        try:
            yield
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            raise Unreachable(f"Cannot reach Rota at {self.url}: {cause}") from error
        except UnicodeEncodeError as error:
            raise Failure("An argument is not valid UTF-8.") from error


class Unreachable(Failure):
    pass


@cache
def api() -> Client:
    """The Rota named by ROTA_URL and ROTA_TOKEN, or else the one that `rota up` runs here."""
    url, token = (os.environ.get(name, "").strip() for name in ("ROTA_URL", "ROTA_TOKEN"))
    if url:
        # The local token is never sent to another address.
        if not token:
            raise Failure("ROTA_URL is set, so ROTA_TOKEN must be too.")
        return Client(url, token)
    data = DataDir.at()
    if not (info := data_dir.read(data.info_file)):
        raise Failure(
            f"No Rota is running in {data.path}. Start one with `rota up`, point ROTA_DATA_DIR at "
            "one that is, or set ROTA_URL and ROTA_TOKEN."
        )
    return Client(info["api_url"], token or info["token"])


def path_of(noun: str, object_id: str, action: str = "") -> str:
    # Escaped, dots too, so that whatever was typed stays one segment of the path.
    segment = quote(object_id.strip() or "-", safe="", errors="replace").replace(".", "%2E")
    return f"/v1/{noun}s/{segment}/{action}".removesuffix("/")


def given(fields: Object) -> Object:
    """Leave out the options that were not given."""
    return {name: value for name, value in fields.items() if value is not None}
