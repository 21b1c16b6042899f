"""DBOS: a workflow with no step, on a queue with three partitions for each account."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS, DBOSClient
from sqlalchemy import create_engine

from benchmarks.peers import roles
from benchmarks.stamps import stamp

NAME = "bench"


@DBOS.workflow(name="job")
def job(body):
    stamp()
    return body


@DBOS.workflow(name="due_job")
def due_job(_due_at, _context):
    stamp()


def launch(poll_seconds):
    config = {"name": NAME, "system_database_url": roles.DATABASE_URL, "log_level": "ERROR"}
    DBOS(config=config | {"application_version": "1", "enable_otlp": False})
    DBOS.launch()
    DBOS.register_queue(
        NAME,
        partition_concurrency=1,
        polling_interval_sec=poll_seconds,
        on_conflict="always_update",
    )


def options(lane, key, **more):
    named = {"queue_name": NAME, "workflow_name": "job", "workflow_id": key, "app_version": "1"}
    return named | {"queue_partition_key": lane} | more


def schedule(count, lanes, due):
    cron = f"{due.second} {due.minute} {due.hour} * * *"
    shared = {"workflow_fn": due_job, "schedule": cron, "queue_name": NAME}
    DBOS.apply_schedules(
        [
            shared | {"schedule_name": str(n), "queue_partition_key": str(n % lanes)}
            for n in range(count)
        ]
    )


async def play(role, *arguments):
    if role in ("setup", "worker", "schedule"):
        await asyncio.to_thread(launch, float(arguments[0]) if role == "worker" else 1.0)
        if role == "schedule":
            await asyncio.to_thread(schedule, *roles.burst(*arguments))
        if role == "worker":
            await asyncio.Event().wait()
        return await asyncio.to_thread(DBOS.destroy)

    client = DBOSClient(system_database_url=roles.DATABASE_URL, application_name=NAME)
    engine = create_engine(roles.DATABASE_URL.replace("postgresql:", "postgresql+psycopg:"))
    loop, threads = asyncio.get_running_loop(), ThreadPoolExecutor(4)

    def together(calls, due=None):
        with engine.begin() as connection:
            for lane, key, body in calls:
                delay = {"delay_seconds": due.timestamp() - time.time()} if due else {}
                client.enqueue_in_transaction(connection, options(lane, key, **delay), body)
        return [None] * len(calls)

    async def enqueue(call):
        await loop.run_in_executor(threads, client.enqueue, options(*call[:2]), call[2])

    async def enqueue_all(calls):
        return await loop.run_in_executor(threads, together, calls)

    if role == "delay":
        count, lanes, due = roles.burst(*arguments)
        return together([(str(n % lanes), f"due-{n}", {}) for n in range(count)], due)
    return await roles.FRONTS[role](enqueue, enqueue_all)


if __name__ == "__main__":
    roles.main(play)
