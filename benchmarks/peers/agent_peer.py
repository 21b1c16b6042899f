"""One pydantic-ai agent, bare or made durable by DBOS: `agent_peer bare|dbos URL AT_ONCE`.

It reads a number of runs from each line of its input, and answers when they have finished. DBOS's
workflows are called directly, which spares it a queue.
"""

import asyncio
import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.peers import roles
from benchmarks.scripted import FOUND, INSTRUCTION
from benchmarks.workloads import BODY


def agent_of(url, *capabilities):
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(f"{url}/v1", api_key="key"))
    shop = MCPToolset(f"{url}/mcp", id="shop")
    agent = Agent(
        model, name="clerk", instructions=INSTRUCTION, toolsets=[shop], capabilities=capabilities
    )

    async def run(text):
        return (await agent.run(text)).output

    return shop, run


async def durable(url):
    from dbos import DBOS
    from pydantic_ai.durable_exec.dbos import DBOSDurability

    config = {"name": "bench", "system_database_url": roles.DATABASE_URL, "log_level": "ERROR"}
    DBOS(config=config | {"enable_otlp": False})
    shop, run = agent_of(url, DBOSDurability())
    workflow = DBOS.workflow(name="run")(run)
    await asyncio.to_thread(DBOS.launch)
    return shop, workflow


async def play(side, url, at_once):
    shop, run = await durable(url) if side == "dbos" else agent_of(url)

    async def take(numbers):
        for _ in numbers:
            assert await run(BODY.decode()) == FOUND

    async with shop:  # Held open, so that every run uses the one session and its list of tools.
        while line := await asyncio.to_thread(sys.stdin.readline):
            numbers = iter(range(int(line)))
            await asyncio.gather(*(take(numbers) for _ in range(int(at_once))))
            print("finished", flush=True)


if __name__ == "__main__":
    roles.main(play)
