"""Procrastinate: an async task, with three lock lanes for each account."""

import logging

from procrastinate import App, PsycopgConnector

from benchmarks.peers import roles
from benchmarks.stamps import stamp

logging.getLogger("procrastinate").setLevel(logging.ERROR)
app = App(connector=PsycopgConnector(conninfo=roles.DATABASE_URL, min_size=8, max_size=8))


@app.task(name="job")
async def job(body):
    stamp()
    return body


@app.task(name="due_job")
async def due_job(timestamp):
    stamp()


def schedule(count, _lanes, due):
    """With no lanes, so uncapped, which favours it."""
    cron = f"{due.minute} {due.hour} * * * {due.second}"
    for number in range(count):
        app.periodic(cron=cron, periodic_id=str(number))(due_job)


async def enqueue(call):
    lane, key, body = call
    await job.configure(lock=lane, queueing_lock=key).defer_async(body=body)


async def enqueue_all(calls):
    jobs = [
        job.configure(lock=lane, queueing_lock=key).make_new_job(body=body)
        for lane, key, body in calls
    ]
    return await app.job_manager.batch_defer_jobs_async(jobs)


async def play(role, *arguments):
    async with app.open_async():
        if role == "setup":
            await app.schema_manager.apply_schema_async()
        elif role == "worker":
            if arguments[1:]:
                schedule(*roles.burst(*arguments[1:]))
            await app.run_worker_async(
                concurrency=30, fetch_job_polling_interval=float(arguments[0])
            )
        elif role == "delay":
            count, _lanes, due = roles.burst(*arguments)
            await job.configure(schedule_at=due).batch_defer_async(*[{"body": {}}] * count)
        elif role == "schedule":
            pass  # Its schedules live in the worker.
        else:
            await roles.FRONTS[role](enqueue, enqueue_all)


if __name__ == "__main__":
    roles.main(play)
