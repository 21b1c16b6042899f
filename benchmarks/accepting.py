"""How many calls a second one ingress commits, and what each costs it in CPU.

    python -m benchmarks.accepting

It needs wrk, and runs on real Postgres and NATS with no runner: 64 connections call 600 routines
of 200 accounts. Each round checks that every call that was answered has been stored.
"""

import asyncio
import gc
import re
import statistics
import time
from pathlib import Path

import uvloop

from rota.migrations import upgrade
from rota.service import Service
from rota_cli.embedded.nats import Nats
from rota_cli.embedded.ports import free_port
from rota_cli.embedded.postgres import Postgres
from rota_ingress.main import serve
from tests.support.servers import embedded
from tests.support.world import World, settings_for

ACCOUNTS, ROUTINES_EACH, CONNECTIONS, SECONDS, ROUNDS = 200, 3, 64, 3, 5
SCRIPT = str(Path(__file__).with_suffix(".lua"))


async def populate(service: Service) -> list[str]:
    """The routines' paths."""
    paths = []
    for _ in range(ACCOUNTS):
        world = await World(service.db).populate(webhook_calls_per_minute=10**6)
        for _ in range(ROUTINES_EACH):
            paths.append("/hooks/" + service.db.secrets.open((await world.routine()).webhook_token))
    return paths


async def one_round(service: Service, name: str, paths: list[str]) -> tuple[float, float]:
    """Calls a second, and microseconds of this process's CPU for each."""
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}", "-s", SCRIPT]
    url, cpu = f"http://127.0.0.1:{service.settings.port}", time.process_time()
    wrk = await asyncio.create_subprocess_exec(
        "wrk", *options, url, "--", name, *paths, stdout=asyncio.subprocess.PIPE
    )
    report, cpu = (await wrk.communicate())[0].decode(), time.process_time() - cpu
    figures = re.search(r"(\d+) requests in.*Requests/sec: +([\d.]+)", report, re.DOTALL)
    assert figures and "Non-2xx" not in report and "errors" not in report, report
    stored = await service.db.row(
        "SELECT count(*) AS n FROM triggers JOIN bodies ON trigger_id = id WHERE key LIKE %(keys)s",
        keys=f"{name}-%",
    )
    assert stored and stored.n >= int(figures[1]), (stored, report)
    return float(figures[2]), cpu / stored.n * 1e6


async def measure(database_url: str, nats_url: str) -> None:
    settings = settings_for(database_url, nats_url, lease_seconds=30, port=free_port())
    async with Service("ingress", settings).running() as service:
        paths = await populate(service)
        gc.set_threshold(50_000, 20, 100)  # As `rota serve` does.
        serving = asyncio.create_task(serve(service))
        rounds = []
        for number in range(ROUNDS):
            await asyncio.sleep(1)
            rounds.append(await one_round(service, f"round{number}", paths))
            print("{:,.0f} calls a second, {:.0f} us of the ingress's CPU each".format(*rounds[-1]))
        rate, cpu = (statistics.median(each) for each in zip(*rounds, strict=True))
        print(f"Median: {rate:,.0f} calls a second, {cpu:.0f} us each")
        service.stopping.set()
        await serving


if __name__ == "__main__":
    with embedded(Postgres) as postgres, embedded(Nats) as nats:
        upgrade(postgres.url)
        uvloop.run(measure(postgres.url, nats.url))
