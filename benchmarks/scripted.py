"""A model and an MCP server that cost almost no CPU, so that their callers are what is measured.

The model asks for one read, and then repeats what it read. `python -m benchmarks.scripted PORT`
"""

import asyncio
import json
import sys
from collections import Counter
from contextlib import contextmanager

import httpx
import uvicorn

from benchmarks.contenders import listens, process
from rota_cli.embedded.ports import HOST, free_port
from tests.support.waiting import eventually

INSTRUCTION = "Look the order up, and say how it stands."
FOUND = "Order 1042: two lamps, paid."
_TOOL = {
    "name": "lookup",
    "description": "Look an order up.",
    "inputSchema": {"type": "object", "properties": {"order": {"type": "string"}}},
    "annotations": {"readOnlyHint": True},
}
_USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}


class Server:
    def __init__(self):
        self.counts, self.released = Counter(), asyncio.Event()
        self.released.set()

    async def __call__(self, scope, receive, send):
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message["body"], message["more_body"]
        status, answer = await self._answer(scope["method"], scope["path"], body)
        encoded = b"" if answer is None else json.dumps(answer).encode()
        headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(encoded)),
        ]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": encoded})

    async def _answer(self, method, path, body):
        match method, path:
            case "POST", "/v1/chat/completions":
                self.counts["model"] += 1
                await self.released.wait()
                return 200, _completion(json.loads(body))
            case "POST", "/mcp":
                asked = json.loads(body)
                return (200, self._remote_call(asked)) if "id" in asked else (202, None)
            case "POST", "/hold":
                self.released.clear()
            case "POST", "/release":
                self.released.set()
            case _, "/mcp":
                return 405, None
        return 200, self.counts

    def _remote_call(self, asked):
        self.counts[asked["method"]] += 1
        answer = {"jsonrpc": "2.0", "id": asked["id"]}
        match asked["method"]:
            case "initialize":
                result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
                result["serverInfo"] = {"name": "shop", "version": "1"}
            case "tools/list":
                result = {"tools": [_TOOL]}
            case "tools/call":
                result = {"content": [{"type": "text", "text": FOUND}]}
            case _:
                return answer | {"error": {"code": -32601, "message": "Method not found"}}
        return answer | {"result": result}


def _completion(prompt):
    last = prompt["messages"][-1]
    if last["role"] == "tool":
        message, reason = {"content": FOUND if FOUND in last["content"] else "No order."}, "stop"
    else:
        offered = (each["function"]["name"] for each in prompt["tools"])
        name = next(name for name in offered if name.endswith("lookup"))
        call = {"name": name, "arguments": '{"order": "1042"}'}
        message = {"tool_calls": [{"id": "call_1", "type": "function", "function": call}]}
        reason = "tool_calls"
    choice = {"index": 0, "finish_reason": reason, "message": message | {"role": "assistant"}}
    named = {"id": "1", "object": "chat.completion", "created": 1, "model": prompt["model"]}
    return named | {"choices": [choice], "usage": _USAGE}


class Scripted:
    def __init__(self, url):
        self.url = url

    def ask(self, what="counts"):
        """`hold` or `release` the model's answers. Each gives the counts of requests so far."""
        return Counter(httpx.post(f"{self.url}/{what}", trust_env=False, verify=False).json())

    def routines(self, account, count):
        """Webhook routines of an agent that uses this model and this tool."""
        model = {"kind": "model", "name": "local", "base_url": f"{self.url}/v1", "api_key": "key"}
        account.connection(model | {"prices": {"scripted": {"input": 2, "output": 10}}})
        shop = account.connection({"kind": "mcp", "name": "shop", "url": f"{self.url}/mcp"})
        agent = account.agent(model="local:scripted", tools=[shop["id"]])
        fields = {"instruction": INSTRUCTION, "batch_size": 1, "notify": "never"}
        return [account.routine(agent, **fields) for _ in range(count)]


@contextmanager
def scripted():
    port = free_port()
    with process([sys.executable, "-m", "benchmarks.scripted", str(port)]):
        eventually(lambda: listens(port), "the scripted servers to listen")
        yield Scripted(f"http://{HOST}:{port}")


if __name__ == "__main__":
    quiet = {"lifespan": "off", "access_log": False, "log_level": "warning"}
    uvicorn.run(Server(), host=HOST, port=int(sys.argv[1]), **quiet)
