"""A model server that speaks OpenAI's chat completions and says what the test scripted."""

import json
import secrets

import pytest

from tests.support.sink import Reply, Sink

MODEL = "scripted"
API_KEY = "sk-scripted-model-key"
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
PRICES = {MODEL: {"input": 2.0, "output": 10.0}}
COST_PER_REPLY = 0.003


def call(tool, /, **arguments):
    """A reply that calls a tool. A list of them is one reply that calls several."""
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"id": f"call_{secrets.token_hex(6)}", "type": "function", "function": function}


class ScriptedModel(Sink):
    """Script it with text, `call(...)`, a raw `Reply`, or a function from the request to those."""

    def __init__(self):
        super().__init__(default="Done.")
        self.base_url = f"{self.url}/v1"

    def connection(self, name="local"):
        """The body that creates a connection to it. Agents then use the model `NAME:scripted`."""
        where = {"protocol": "openai", "base_url": self.base_url, "api_key": API_KEY}
        return {"kind": "model", "name": name, "prices": PRICES, **where}

    @property
    def prompts(self):
        return [request.json() for request in self.requests if request.method == "POST"]

    def offered_tools(self, prompt=-1):
        return {tool["function"]["name"] for tool in self.prompts[prompt].get("tools", [])}

    def text_of(self, prompt=-1, role=None):
        """Everything that a prompt's messages say, or those of one role."""
        messages = self.prompts[prompt]["messages"]
        contents = [each.get("content") or "" for each in messages if role in (None, each["role"])]
        return "\n".join(
            content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
            for content in contents
        )

    def answer(self, request):
        if request.method == "GET":
            return Reply(body={"object": "list", "data": [{"id": MODEL, "object": "model"}]})
        said = super().answer(request)
        return said if isinstance(said, Reply) else _completion(said, request.json())


def _completion(said, prompt):
    if isinstance(said, str):
        message, finish = {"role": "assistant", "content": said}, "stop"
    else:
        calls = said if isinstance(said, list) else [said]
        calls = [each | {"index": index} for index, each in enumerate(calls)]
        message, finish = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
    body = {"id": secrets.token_hex(6), "created": 1, "model": prompt["model"], "usage": USAGE}
    choice = {"index": 0, "finish_reason": finish}
    if not prompt.get("stream"):
        choices = [choice | {"message": message}]
        return Reply(body=body | {"object": "chat.completion", "choices": choices})
    chunk = body | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    return Reply(body=events, headers={"Content-Type": "text/event-stream"})


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
