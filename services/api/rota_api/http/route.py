"""A route: it authenticates, hands a plain function what its parameters name, and answers.

`tx` is the transaction that the request commits. A function that must wait outside one takes
`service` instead. `caller` is the member, `body` the JSON object, `content` the raw body, and
`query` the query read as its annotation. Any other but `request` comes from the path.
"""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args, get_type_hints

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from rota.checks.caller import Caller
from rota.checks.faults import parsed
from rota.db import Transaction, Unavailable
from rota.problems import forbidden
from rota.service import Service
from rota.text import storable
from rota_api import callers
from rota_api.http import bodies, rates
from rota_api.views import Asked, View

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@dataclass
class Route:
    method: str
    path: str
    function: Callable[..., Awaitable[Any]]
    status: int = 200
    # The models whose fields make up the body, for the OpenAPI document.
    takes: tuple[Any, ...] = ()
    who: Literal["member", "operator", "anyone"] = "member"
    max_bytes: int = bodies.MAX_BYTES
    is_edit: bool = False  # Every field of the body is optional.

    @cached_property
    def parameters(self) -> frozenset[str]:
        return frozenset(inspect.signature(self.function).parameters)

    @cached_property
    def query(self) -> type[Asked] | None:
        hint = get_type_hints(self.function).get("query")
        return (get_args(hint) or [hint])[0]

    async def answer(self, service: Service, request: Request) -> Response:
        if self.max_bytes > bodies.MAX_BYTES:
            async with service.db.begin() as tx:  # A stranger's upload is never read.
                await self._admit(tx, request)
        # Before the transaction, which must not wait for a slow client.
        content = await bodies.content_of(request, self.max_bytes)
        try:
            return await self._call(service, request, content)
        except Unavailable as error:
            # Deleting a routine locks it and then its runs, and a failing run does the reverse.
            # Postgres rolls one of the two back whole, so it is safe to make again.
            if "tx" not in self.parameters or "deadlock detected" not in str(error):
                raise
            return await self._call(service, request, content)

    async def _call(self, service: Service, request: Request, content: bytes) -> Response:
        async with service.db.begin() as tx:
            given = self._arguments(request, content, await self._admit(tx, request))
            if "tx" in self.parameters:
                result = await self.function(tx=tx, **given)
                rates.trust(request)  # A callback's token is known to be good only now.
                return self._response(result)
        return self._response(await self.function(service=service, **given))

    async def _admit(self, tx: Transaction, request: Request) -> Caller | None:
        if self.who == "member":
            return await callers.of_request(tx, request)
        if self.who == "operator" and not callers.is_operator(tx.settings, request):
            await callers.of_request(tx, request)
            raise forbidden("This needs the operator's token.")
        if self.who == "operator":
            rates.trust(request)
        return None

    def _arguments(self, request: Request, content: bytes, caller: Caller | None) -> dict[str, Any]:
        given: dict[str, Any] = {k: storable(v) for k, v in request.path_params.items()}
        given |= {"caller": caller, "content": content, "request": request}
        if "body" in self.parameters:
            given["body"] = bodies.object_in(content)
        elif "content" not in self.parameters and content:
            parsed(Asked, bodies.object_in(content))
        if self.query:
            asked = {name: value for name, value in request.query_params.items() if value}
            given["query"] = parsed(self.query, asked)
        return {name: value for name, value in given.items() if name in self.parameters}

    def _response(self, result: Any) -> Response:
        if isinstance(result, Response):
            result.headers.update(_HEADERS)
            return result
        if result is None:
            return Response(status_code=self.status)
        assert isinstance(result, BaseModel)
        content = result.encoded() if isinstance(result, View) else result.model_dump_json()
        return Response(content, self.status, _HEADERS, "application/json")
