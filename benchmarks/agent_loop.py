"""Agent runs per second, each of two model calls and one MCP read: Rota, DBOS and the bare loop."""

import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import cycle, islice

import psycopg

from benchmarks import measuring
from benchmarks.contenders import ROOMY
from benchmarks.scripted import FOUND, scripted
from rota.service_names import SERVICES
from tests.support.servers import new_database
from tests.support.stack import clean_environment

SHARE_OF_BARE = 0.7
LONGEST_SECONDS = 120


class Rota:
    """From the first webhook call to the last recorded run, with all six services up."""

    label = "Rota"

    def __init__(self, held, stack, servers, at_once):
        account = held.enter_context(stack.account(limits=ROOMY | {"concurrent_runs": at_once}))
        self._routines = servers.routines(account, at_once)
        self._running = held.enter_context(measuring.running_of(stack))
        self.pids = [pid for name in SERVICES for pid in stack.pids(name)]

    def run(self, count):
        finished = "SELECT count(finished_at) FROM runs"
        wanted = self._running.value(finished) + count
        measuring.call_each(list(islice(cycle(self._routines), count)))
        deadline = time.monotonic() + LONGEST_SECONDS
        while self._running.value(finished) < wanted:
            assert time.monotonic() < deadline, "Rota did not finish its runs."
            time.sleep(0.05)

    def check(self, count):
        right = f"SELECT count(*) FROM runs WHERE status = 'succeeded' AND result = '{FOUND}'"
        assert self._running.value(right) == count, "Not every run of Rota's succeeded."


class Peer:
    def __init__(self, held, label, servers, at_once, database_url=""):
        self.label, self._database_url = label, database_url
        side = "dbos" if database_url else "bare"
        self._child = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.peers.agent_peer", side, servers.url, str(at_once)],
            env=clean_environment() | {"BENCH_DATABASE_URL": database_url},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        held.enter_context(self._child)
        held.callback(self._child.kill)
        self.pids = [self._child.pid]

    def run(self, count):
        print(count, file=self._child.stdin, flush=True)
        assert self._child.stdout.readline() == "finished\n", f"{self.label} failed."

    def check(self, count):
        if self._database_url:
            with psycopg.connect(self._database_url) as connection:
                kept = "SELECT count(DISTINCT workflow_uuid) FROM dbos.operation_outputs"
                assert connection.execute(kept).fetchone()[0] >= count, "DBOS kept no steps."


def timed(side, servers, count):
    """Runs per second, and the side's own milliseconds of CPU for each, without Postgres's."""
    before, cpu, began = servers.ask(), measuring.cpu_seconds(*side.pids), time.monotonic()
    side.run(count)
    took, cpu = time.monotonic() - began, measuring.cpu_seconds(*side.pids) - cpu
    asked = servers.ask() - before
    assert (asked["model"], asked["tools/call"]) == (2 * count, count), (side.label, asked)
    assert asked["initialize"] + asked["tools/list"] < 5, f"{side.label} reused nothing: {asked}"
    return count / took, cpu / count * 1000


def main(arguments=None):
    options = measuring.options_of(__doc__, arguments, runs=300, at_once=30, rounds=5)
    with ExitStack() as held:
        stack, servers = held.enter_context(measuring.rota_up()), held.enter_context(scripted())
        database_url = held.enter_context(new_database(stack.info["database_url"]))
        sides = rota, dbos, bare = (
            Rota(held, stack, servers, options.at_once),
            Peer(held, "DBOS", servers, options.at_once, database_url),
            Peer(held, "Bare loop", servers, options.at_once),
        )
        for side in sides:
            side.run(options.at_once)
        figures = measuring.interleaved(
            sides, lambda side: timed(side, servers, options.runs), options.rounds
        )
        for side in sides:
            side.check(options.at_once + options.runs * options.rounds)

    print(f"\nAgent runs per second, {options.at_once} at once")
    rate = {}
    for side, each in figures.items():
        rates, cpus = zip(*each, strict=True)
        rate[side], cpu = statistics.median(rates), statistics.median(cpus)
        print(f"  {side.label:24}{measuring.spread(rates)}   {cpu:.1f} ms of CPU a run")
    print(f"  Rota against DBOS: {rate[rota] / rate[dbos]:.2f}x (target over 1x)")
    print(f"  Rota against the bare loop: {rate[rota] / rate[bare]:.2f}x (target {SHARE_OF_BARE}x)")


if __name__ == "__main__":
    main()
