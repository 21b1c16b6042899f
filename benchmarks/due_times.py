"""How long one scheduler takes to record 10,000 times that are due at once.

    python -m benchmarks.due_times

It runs on real Postgres and NATS with no runner, and stops the clock when the last trigger is
committed. The schedules are of every recurring kind, and hardly any two are alike.
"""

import asyncio
import gc
import statistics
import time
from typing import Any

import uvloop

from rota import routines, schedules
from rota.migrations import upgrade
from rota.service import Service
from rota_cli.embedded.nats import Nats
from rota_cli.embedded.postgres import Postgres
from rota_scheduler.due_times import fire_due_routines
from tests.support.servers import embedded
from tests.support.world import World, settings_for

ACCOUNTS, ROUTINES_EACH, ROUNDS = 200, 50, 5
ZONES = ("Europe/Berlin", "America/New_York", "Asia/Kolkata", "Australia/Sydney", "UTC")


def schedule_for(number: int) -> dict[str, Any]:
    hour, minute = divmod(number // 5 * 7 % 1440, 60)
    times = [f"{hour:02}:{minute:02}"]
    kinds: list[dict[str, Any]] = [
        {"kind": "cron", "expression": f"{minute} {hour} * * 1-5"},
        {"kind": "weekly", "days": ["mon", "thu"], "times": times},
        {"kind": "monthly", "days": [1, 15], "times": times},
        {"kind": "every", "minutes": 60 + number // 5},
        {"kind": "rrule", "rule": f"FREQ=WEEKLY;BYDAY=FR;BYHOUR={hour};BYMINUTE={minute}"},
    ]
    return kinds[number % 5] | {"timezone": ZONES[number // 7 % 5]}


async def populate(service: Service) -> None:
    for first in range(0, ACCOUNTS * ROUTINES_EACH, ROUTINES_EACH):
        world = await World(service.db).populate()
        async with service.db.begin() as tx:
            for number in range(first, first + ROUTINES_EACH):
                schedule = schedules.read_schedule(schedule_for(number))
                start = {"kind": "schedule", "schedule": schedules.settle(schedule, "UTC", tx.now)}
                fields = {"name": f"R{number}", "instruction": "Report.", "start": start}
                config = routines.RoutineConfig.model_validate(fields | {"agent_id": world.echo.id})
                await routines.create(tx, world.owner, config)


async def one_round(service: Service) -> tuple[float, float]:
    """Seconds on the wall, and of this process's CPU."""
    async with service.db.begin() as tx:
        await tx.execute("UPDATE due_times SET next_due_at = now()")
        due_at = tx.now
    began, cpu = time.perf_counter(), time.process_time()
    while (await fire_due_routines(service.db) or 0) <= 0:
        pass
    taken = time.perf_counter() - began, time.process_time() - cpu
    row = await service.db.row("SELECT count(*) AS n FROM triggers WHERE due_at = %(t)s", t=due_at)
    assert row and row.n == ACCOUNTS * ROUTINES_EACH, row
    return taken


async def measure(database_url: str, nats_url: str) -> None:
    service = Service("scheduler", settings_for(database_url, nats_url, lease_seconds=30))
    async with service.running():
        working = service.spawn(service.work())
        await populate(service)
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)  # As `rota serve` does.
        rounds = []
        for _ in range(ROUNDS):
            await asyncio.sleep(1)
            rounds.append(await one_round(service))
            print("{:.2f} s, of which {:.2f} s is the scheduler's CPU".format(*rounds[-1]))
        wall, cpu = (statistics.median(each) for each in zip(*rounds, strict=True))
        print(f"Median for {ACCOUNTS * ROUTINES_EACH:,} due times: {wall:.2f} s, CPU {cpu:.2f} s")
        service.stopping.set()
        await working


if __name__ == "__main__":
    with embedded(Postgres) as postgres, embedded(Nats) as nats:
        upgrade(postgres.url)
        uvloop.run(measure(postgres.url, nats.url))
