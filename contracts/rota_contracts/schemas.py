"""The events as JSON Schemas and AsyncAPI. Run it with a folder to write them there."""

import json
import sys
from pathlib import Path
from typing import Any

from rota_contracts.events import EVENT_TYPES, Event
from rota_contracts.streams import WORK

PUBLIC_EVENTS = tuple(kind for kind in EVENT_TYPES if kind.stream is not WORK)


def type_of(kind: type[Event]) -> str:
    return str(kind.model_fields["type"].default)


def json_schema(kind: type[Event]) -> dict[str, Any]:
    schema = kind.model_json_schema(mode="serialization")
    [data] = schema.pop("$defs").values()
    schema["properties"]["data"] = data
    schema["required"] = list(schema["properties"])
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema}


def asyncapi() -> dict[str, Any]:
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Rota's events", "version": "1"},
        "defaultContentType": "application/cloudevents+json",
        "channels": {kind.__name__: _channel(kind) for kind in PUBLIC_EVENTS},
        "operations": {
            f"send{kind.__name__}": {
                "action": "send",
                "channel": {"$ref": f"#/channels/{kind.__name__}"},
            }
            for kind in PUBLIC_EVENTS
        },
    }


def documents() -> dict[str, Any]:
    """Each published file by its path."""
    schemas = {f"schemas/{type_of(kind)}.json": json_schema(kind) for kind in PUBLIC_EVENTS}
    return schemas | {"asyncapi.json": asyncapi()}


def _channel(kind: type[Event]) -> dict[str, Any]:
    text = {"type": "string"}
    message = {
        "name": type_of(kind),
        "summary": kind.__doc__,
        "headers": {"type": "object", "properties": {"Nats-Msg-Id": text, "traceparent": text}},
        "payload": {"$ref": f"./schemas/{type_of(kind)}.json"},
    }
    return {
        "address": kind.subject("{account_id}"),
        "description": f"Kept in the JetStream stream {kind.stream.name}.",
        "parameters": {"account_id": {"description": "The account that the event belongs to."}},
        "messages": {kind.__name__: message},
    }


if __name__ == "__main__":
    for name, document in documents().items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document, indent=2) + "\n")
