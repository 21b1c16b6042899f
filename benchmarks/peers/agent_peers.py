"""The processes of the agent benchmark: the model and tool servers, and Rota's two rivals.

A rival reads a count on its standard input, does that many runs, and answers with a line.
"""

import asyncio
import gc
import json
import os
import sys

import uvicorn
import uvloop

AT_ONCE = 30
INSTRUCTION, ANSWER = "Look up order 7 and say what it holds.", "It holds two lamps."


async def servers(port):
    """A model that calls `lookup` and then answers, one that is never done, and an MCP server."""
    from mcp.server.mcpserver import MCPServer
    from mcp.types import ToolAnnotations
    from starlette.responses import JSONResponse, PlainTextResponse

    server, held = MCPServer("shop", log_level="CRITICAL"), []

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def lookup(order: str) -> str:
        return f"Order {order}: two lamps."

    @server.custom_route("/held", ["GET"])
    async def count_held(request):
        return PlainTextResponse(str(len(held)))

    @server.custom_route("/v1/chat/completions", ["POST"])
    async def complete(request):
        prompt = await request.json()
        if prompt["model"] == "slow":
            held.append(request)
            await asyncio.Event().wait()
        if prompt["messages"][-1]["role"] == "tool":
            assert "two lamps" in prompt["messages"][-1]["content"]
            message, finish = {"content": ANSWER}, "stop"
        else:
            name = prompt["tools"][-1]["function"]["name"]
            function = {"name": name, "arguments": json.dumps({"order": "7"})}
            message = {"tool_calls": [{"id": "c1", "type": "function", "function": function}]}
            finish = "tool_calls"
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        head = {"id": "1", "object": "chat.completion", "created": 1, "model": prompt["model"]}
        return JSONResponse({**head, "choices": [choice], "usage": usage})

    config = uvicorn.Config(server.streamable_http_app(), port=int(port), log_level="critical")
    await uvicorn.Server(config).serve()


def agent_for(url, **more):
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    provider = OpenAICompatibleProvider("local", base_url=f"{url}/v1", api_key="none")
    tools = MCPToolset(f"{url}/mcp", id="shop")
    return Agent(OpenAIChatModel("quick", provider=provider), name="a", toolsets=[tools], **more)


async def bare(url):
    agent = agent_for(url)

    async def run():
        return (await agent.run(INSTRUCTION)).output

    await obey(agent, run)


async def dbos(url):
    """Its workflows are started directly, which spares it a queue and a webhook."""
    from dbos import DBOS
    from pydantic_ai.durable_exec.dbos import DBOSDurability

    config = {"name": "bench", "system_database_url": os.environ["BENCH_DATABASE_URL"]}
    DBOS(config=config | {"log_level": "ERROR", "enable_otlp": False})
    agent = agent_for(url, capabilities=[DBOSDurability()])

    @DBOS.workflow(name="job")
    async def run():
        return (await agent.run(INSTRUCTION)).output

    DBOS.launch()
    await obey(agent, run)


async def obey(agent, run):
    async def lane(numbers):
        for _ in numbers:
            assert await run() == ANSWER

    async with agent:  # One MCP session and one connection pool serve every run.
        gc.freeze()
        while line := await asyncio.to_thread(sys.stdin.readline):
            numbers = iter(range(int(line)))
            await asyncio.gather(*(lane(numbers) for _ in range(AT_ONCE)))
            print("done", flush=True)


if __name__ == "__main__":
    gc.set_threshold(50_000, 20, 100)
    uvloop.run({"servers": servers, "bare": bare, "dbos": dbos}[sys.argv[1]](sys.argv[2]))
