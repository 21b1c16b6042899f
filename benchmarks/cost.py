"""What one run of a 1 KB call costs in CPU, rows and bytes: under load, and arriving alone."""

import statistics
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil

from benchmarks import measuring, workloads
from benchmarks.contenders import Rota
from rota import tables
from rota.service_names import SERVICES
from rota_cli.embedded.postgres import Postgres
from tests.support.servers import embedded

_ROWS = " + ".join(f"(SELECT count(*) FROM {name})" for name in tables.metadata.tables)
_STORED = {
    "Rows": f"SELECT {_ROWS}",
    "KB of tables and indexes": "SELECT pg_database_size(current_database()) / 1000",
    "KB of WAL": "SELECT (pg_current_wal_insert_lsn() - '0/0') / 1000",
}


def cpu_milliseconds():
    """Of each server and service. Postgres's includes the workers that have ended."""
    spent = Counter()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            name = process.name()
            name = name if name in ("postgres", "nats-server") else process.cmdline()[-1]
            if name in ("postgres", "nats-server", *SERVICES):
                spent[name] += sum(process.cpu_times()[:4]) * 1000
    return spent


def cost_of(rota, running, send):
    """For each run. `send` makes the calls."""

    def stored():
        return Counter({what: float(running.value(query)) for what, query in _STORED.items()})

    runs, before, cpu = running.value(rota.finished), stored(), cpu_milliseconds()
    send()
    time.sleep(0.5)
    workloads.drain(rota, running)
    cpu, added = cpu_milliseconds() - cpu, stored() - before
    runs = running.value(rota.finished) - runs
    spent = {f"ms of CPU: {name}": cpu[name] for name in ("postgres", "nats-server", *SERVICES)}
    totals = spent | {"ms of CPU in all": cpu.total()} | {what: added[what] for what in _STORED}
    return {what: total / runs for what, total in totals.items()}


def one_by_one(running, count=100):
    routine = {"webhook_url": f"http://127.0.0.1:{running.port}{running.paths[0]}"}
    for _ in range(count):
        measuring.call_each([routine])
        time.sleep(0.05)


def main(arguments=None):
    options = measuring.options_of(__doc__, arguments, rounds=3)
    loaded, alone = [], []
    with ExitStack() as held:
        rota = Rota(held.enter_context(embedded(Postgres)).url, held)
        for _ in range(options.rounds):
            with rota.running() as running:
                cost_of(rota, running, lambda: one_by_one(running, 20))
                alone.append(cost_of(rota, running, lambda: one_by_one(running)))
                cost_of(rota, running, lambda: workloads.load(running, 1))
                loaded.append(cost_of(rota, running, lambda: workloads.load(running)))
    print(f"\n{'The cost of one run':34}{'loaded':>10}{'alone':>10}")
    for what in loaded[0]:
        figures = (statistics.median(each[what] for each in side) for side in (loaded, alone))
        print(f"  {what:32}" + "".join(f"{figure:10.2f}" for figure in figures))


if __name__ == "__main__":
    main()
