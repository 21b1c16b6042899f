"""The test button: trying a connection the way that a run would use it."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pydantic_core import to_json

from rota import connections
from rota.checks.caller import Caller
from rota.connections import (
    Effect,
    HttpConnection,
    McpConnection,
    ModelConnection,
    SlackConnection,
    WebhookConnection,
)
from rota.egress import AddressNotAllowed, InvalidUrl, ResponseTooLarge
from rota.egress.signing import signed_headers
from rota.ids import new_id
from rota.inboxes.inbox import InboxError
from rota.problems import forbidden
from rota.service import Service
from rota.tools import ToolSource, ToolTrouble
from rota.tools.servers import ToolServers
from rota_api.connections import access
from rota_api.views import View

if TYPE_CHECKING:
    from httpx import AsyncClient

_SECONDS = 15
# Each protocol's usual base URL, the path that lists models at no cost, and the key's header.
_MODEL_LISTS = {
    "openai": ("https://api.openai.com/v1", "/models", "Authorization", "Bearer "),
    "anthropic": ("https://api.anthropic.com", "/v1/models", "x-api-key", ""),
    "google": ("https://generativelanguage.googleapis.com", "/v1beta/models", "x-goog-api-key", ""),
}
_GREETING = "This is a test message from Rota."


class OfferedTool(View):
    name: str
    remote_name: str
    """Its key in the connection's `effects`."""
    description: str
    effect: Effect


class Trial(View):
    ok: bool
    message: str
    tools: list[OfferedTool] = []


async def test(service: Service, caller: Caller, connection_id: str) -> Trial:
    """Try a connection. A Slack or webhook destination is sent a test message."""
    import httpx

    from rota.inboxes import lookup

    async with service.db.begin() as tx:
        row = await access.find(tx, caller, connection_id)
    caller.must_not_be_viewer()
    if not caller.may_use_connection(row):
        raise forbidden("This connection is its member's own.")
    config = connections.opened(service.db.secrets, row)
    try:
        async with service.egress.client(timeout=_SECONDS) as http:
            match config:
                case McpConnection() | HttpConnection():
                    return await _try_tools(service, http, row.id, config)
                case ModelConnection():
                    return await _try_model(http, config)
                case SlackConnection() | WebhookConnection():
                    return await _try_destination(http, config)
        return Trial(ok=True, message=await lookup.check(service.db, service.egress, row))
    except (AddressNotAllowed, InvalidUrl, ResponseTooLarge, InboxError, ToolTrouble) as error:
        return Trial(ok=False, message=str(error))
    except httpx.TimeoutException:
        return Trial(ok=False, message=f"It did not answer within {_SECONDS} seconds.")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        # Their text can hold the URL, which for Slack is the secret.
        cause = type(error).__name__
        return Trial(ok=False, message=f"It could not be reached ({cause}). Check its URL.")


async def _try_tools(
    service: Service, http: AsyncClient, row_id: str, config: McpConnection | HttpConnection
) -> Trial:
    servers = ToolServers(service.egress)
    try:
        found = await servers.list_tools(ToolSource.of(row_id, config))
    finally:
        await servers.aclose()
    tools = [OfferedTool.model_validate(each, from_attributes=True) for each in found]
    if isinstance(config, McpConnection):
        count = f"{len(tools)} tool{'s' * (len(tools) != 1)}"
        return Trial(ok=True, message=f"The server offers {count}.", tools=tools)
    status = (await http.get(config.base_url, headers=config.headers)).status_code
    if status in (401, 403) or status >= 500:
        return _refused(status).model_copy(update={"tools": tools})
    return Trial(ok=True, message=f"Its base URL answers, with status {status}.", tools=tools)


async def _try_model(http: AsyncClient, config: ModelConnection) -> Trial:
    usual, path, header, prefix = _MODEL_LISTS[config.protocol]
    headers = {header: prefix + config.api_key} if config.api_key else {}
    if config.protocol == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    answer = await http.get((config.base_url or usual).rstrip("/") + path, headers=headers)
    if answer.status_code in (404, 405, 501):
        message = "The server answers but lists no models, so only a run can check the key and URL."
        return Trial(ok=True, message=message)
    if not answer.is_success:
        return _refused(answer.status_code)
    return Trial(ok=True, message="The provider answers, and did not refuse the key.")


async def _try_destination(http: AsyncClient, config: SlackConnection | WebhookConnection) -> Trial:
    headers, content = {"Content-Type": "application/json"}, to_json({"text": _GREETING})
    if isinstance(config, WebhookConnection):
        event = {"type": "rota.test", "timestamp": datetime.now(UTC), "data": {"text": _GREETING}}
        content = to_json(event)
        headers = signed_headers(config.secret, new_id("tst"), content)
    answer = await http.post(config.url, content=content, headers=headers)
    if not answer.is_success:
        return _refused(answer.status_code)
    return Trial(ok=True, message="A test message was delivered.")


def _refused(status: int) -> Trial:
    hint = "Check its credentials." if status in (400, 401, 403) else "Check its URL, or try later."
    return Trial(ok=False, message=f"It answered with status {status}. {hint}")
