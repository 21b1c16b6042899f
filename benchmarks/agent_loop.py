"""A real agent loop, beside bare pydantic-ai and DBOS; and the memory of runs on a slow model.

python -m benchmarks.agent_loop [--runs 600] [--rounds 5] [--waiting 1000]

Each run is two model calls and one MCP read. Rota's also has its webhook, history and events.
"""

import argparse
import asyncio
import http.client
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import httpx
import psycopg

from benchmarks.contenders import ROOMY, process
from benchmarks.inboxes import usage
from benchmarks.peers.agent_peers import ANSWER, AT_ONCE, INSTRUCTION
from rota.db import Database
from rota_cli.embedded.ports import HOST, free_port
from tests.support.servers import new_database
from tests.support.stack import Stack, clean_environment
from tests.support.waiting import eventually
from tests.support.world import SECRET_KEY, World, settings_for

PEERS = [sys.executable, "-m", "benchmarks.peers.agent_peers"]
QUIET = {"PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1"}
LEASE_SECONDS, LONGEST_SECONDS = 30, 300


async def webhooks(stack, url, model, count):
    """The paths of so many routines, in an account that may run them all at once."""
    db = Database(settings_for(stack.info["database_url"], stack.info["nats_url"]))
    world = await World(db).populate(**ROOMY, concurrent_runs=count)
    await world.connection(kind="model", name="local", base_url=f"{url}/v1")
    shop = await world.connection(kind="mcp", name="shop", url=f"{url}/mcp")
    agent = await world.agent(model=f"local:{model}", tools=[shop.id])
    fields = {"agent": agent, "instruction": INSTRUCTION, "batch_size": 1, "notify": "never"}
    made = [await world.routine(**fields) for _ in range(count)]
    await db.close()
    return [f"/hooks/{db.secrets.open(routine.webhook_token)}" for routine in made]


def call(stack, paths, count):
    with closing(http.client.HTTPConnection(HOST, stack.port + 1)) as connection:
        for number in range(count):
            connection.request("POST", paths[number % len(paths)], b'{"order": 7}')
            answer = connection.getresponse()
            assert answer.read() and answer.status == 200


def rota_runs(stack, database, paths, count):
    def finished():
        return database.execute("SELECT count(*) FROM runs WHERE result = %s", [ANSWER]).fetchone()[
            0
        ]

    wanted = finished() + count
    call(stack, paths, count)
    deadline = time.monotonic() + LONGEST_SECONDS
    while finished() < wanted:
        assert time.monotonic() < deadline, "Rota did not finish its runs."
        time.sleep(0.05)


@contextmanager
def rival(name, url, **variables):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = clean_environment() | QUIET | variables
    with subprocess.Popen([*PEERS, name, url], env=environment, **pipes) as child:

        def runs(count):
            print(count, file=child.stdin, flush=True)
            assert child.stdout.readline() == "done\n", f"{name} did not finish its runs."

        try:
            yield child.pid, runs
        finally:
            child.kill()


def race(contenders, count, rounds):
    figures = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name, (pid, runs) in contenders.items():
            cpu, began = usage(pid)[0], time.monotonic()
            runs(count if number else AT_ONCE * 2)
            if number:  # The first round warms up.
                milliseconds = (usage(pid)[0] - cpu) / count * 1000
                figures[name].append((count / (time.monotonic() - began), milliseconds))
    rates = {name: statistics.median(rate for rate, _ in each) for name, each in figures.items()}
    for name, each in figures.items():
        cpu = statistics.median(milliseconds for _, milliseconds in each)
        print(f"{name:18}{rates[name]:7.1f} runs a second, {cpu:5.1f} ms of its own CPU each")
    bare, dbos = (rates["Rota"] / rates[name] for name in ("Bare pydantic-ai", "DBOS"))
    print(f"Rota has {bare:.0%} of the bare rate (target 70%), and {dbos:.2f}x DBOS's (target 1x)")


def wait_on_a_slow_model(stack, database, url, count):
    [pid], paths = stack.pids("runner"), asyncio.run(webhooks(stack, url, "slow", count))
    before = usage(pid)[1]
    call(stack, paths, count)
    eventually(lambda: int(httpx.get(f"{url}/held").text) >= count, "the requests", LONGEST_SECONDS)
    time.sleep(LEASE_SECONDS * 1.2)
    each = (usage(pid)[1] - before) / count
    query = "SELECT count(*) FROM runs WHERE status = 'running' AND attempt = 1"
    lost = count - database.execute(query).fetchone()[0]
    print(f"{count} waiting runs: {each:.2f} MB each (target 1 MB), {lost} leases lost")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=600, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--waiting", type=int, default=1000, help="0 leaves that part out")
    options, port = parser.parse_args(), free_port()
    url = f"http://{HOST}:{port}"
    env = {"ROTA_SECRET_KEY": SECRET_KEY, "ROTA_LEASE_SECONDS": str(LEASE_SECONDS)}
    with ExitStack() as held:
        held.enter_context(process([*PEERS, "servers", str(port)]))
        stack = held.enter_context(Stack(env=env))
        database = held.enter_context(psycopg.connect(stack.info["database_url"], autocommit=True))
        theirs = held.enter_context(new_database(stack.info["database_url"]))
        paths = asyncio.run(webhooks(stack, url, "quick", AT_ONCE))
        contenders = {
            "Rota": (stack.pids("runner")[0], partial(rota_runs, stack, database, paths)),
            "Bare pydantic-ai": held.enter_context(rival("bare", url)),
            "DBOS": held.enter_context(rival("dbos", url, BENCH_DATABASE_URL=theirs)),
        }
        race(contenders, options.runs, options.rounds)
        if options.waiting:
            wait_on_a_slow_model(stack, database, url, options.waiting)


if __name__ == "__main__":
    main()
