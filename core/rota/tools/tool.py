"""A tool, where it comes from, and the ways a call of it can end."""

import re
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from rota.connections import Effect, HttpConnection, McpConnection

CALL_SECONDS = 120.0
# The shortest limit among the model providers.
NAME_LENGTH = 64
_JSON_TYPES: dict[str, type] = {"string": str, "object": dict, "array": list}
# Headers that say how to talk rather than who is talking. Hiding "application/json" helps nobody.
_PLAIN_HEADER = re.compile(r"accept.*|content-type|user-agent|.*version", re.IGNORECASE)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    effect: Effect
    remote_name: str = ""


def tool_name(connection: str, remote: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{connection}_{remote}")
    if len(name) <= NAME_LENGTH:
        return name
    return f"{name[: NAME_LENGTH - 9]}_{sha256(name.encode()).hexdigest()[:8]}"


def fault_in(arguments: dict[str, Any], parameters: dict[str, Any]) -> str | None:
    """What is plainly wrong with a call, so that nobody is asked to approve it.

    The rest of the schema is its server's to check: a pattern in it could stall this process.
    """
    required, properties = parameters.get("required"), parameters.get("properties")
    for name in required if isinstance(required, list) else ():
        if str(name) not in arguments:
            return f"The argument {name} is missing."
    for name, schema in properties.items() if isinstance(properties, dict) else ():
        kind = str(schema.get("type")) if isinstance(schema, dict) else ""
        value = arguments.get(name)
        if value is not None and not isinstance(value, _JSON_TYPES.get(kind, object)):
            return f"The argument {name} must be a JSON {kind}."
    return None


@dataclass(frozen=True)
class ToolSource:
    """An MCP or http connection, decrypted. Equal sources share a session and a tool list."""

    id: str
    kind: Literal["mcp", "http"]
    name: str
    url: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    effects: tuple[tuple[str, Effect], ...] = ()
    description: str = ""

    @classmethod
    def of(cls, connection_id: str, config: McpConnection | HttpConnection) -> ToolSource:
        url, about = (
            (config.url, "") if config.kind == "mcp" else (config.base_url, config.description)
        )
        headers, effects = tuple(config.headers.items()), tuple(config.effects.items())
        return cls(connection_id, config.kind, config.name, url, headers, effects, about)

    def tool(self, remote: str, description: str, parameters: dict[str, Any], read: bool) -> Tool:
        name, effects = tool_name(self.name, remote), dict(self.effects)
        effect = effects.get(remote) or effects.get(name) or ("read" if read else "write")
        return Tool(name, description, parameters, effect, remote)

    @property
    def secrets(self) -> list[str]:
        url = urlsplit(self.url)
        named = [*self.headers, *parse_qsl(url.query), ("password", url.password or "")]
        values = [value for name, value in named if not _PLAIN_HEADER.fullmatch(name)]
        secrets = [*values, *(value.rpartition(" ")[2] for value in values)]
        # Some MCP services put the key in the URL.
        return [self.url, *secrets] if self.kind == "mcp" else secrets


@dataclass(frozen=True)
class Answer:
    text: str
    failed: bool = False


class ToolTrouble(Exception):
    """No answer. The message is a sentence for a person, and holds no URL or secret."""


class NotSent(ToolTrouble):
    """The call certainly took no effect."""


class CredentialRefused(NotSent):
    def __init__(self, connection: str) -> None:
        super().__init__(f"{connection} refused its credentials. Update the connection.")


class InDoubt(ToolTrouble):
    """The call was sent and may have taken effect."""
