"""Rota's runner, with the time noted where a run is handed to its agent."""

from benchmarks.stamps import stamp
from rota import service
from rota_runner.main import serve
from rota_runner.perform import perform


async def stamped(work):
    stamp()
    return await perform(work)


if __name__ == "__main__":
    service.run("runner", lambda running: serve(running, stamped))
