"""Rota with a million routines and five million runs stored, against a near-empty database.

At that size it needs about 20 GB in the temporary folder, which it gives back.
"""

import statistics
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import psycopg

from benchmarks import measuring, pages, seeding, workloads
from benchmarks.addresses import LISTS, PAGES
from benchmarks.contenders import Rota
from benchmarks.seeding import Size
from rota.ids import first_id_at
from rota_cli.embedded.postgres import Postgres
from tests.support.servers import embedded, new_database
from tests.support.waiting import eventually

TARGET = 1.5
LARGE = Size(accounts=1, routines=1000, runs=100_000)
_COUNTS = """
    SELECT (SELECT count(*) FROM routines), (SELECT count(*) FROM runs),
           pg_size_pretty(pg_database_size(current_database()))
"""


class AmongHistory(Rota):
    """Checks its work by the newest rows, so that checking reads no history."""

    def __init__(self, server_url, held):
        super().__init__(server_url, held)
        self._new_routines = first_id_at("rtn", datetime.now(UTC) - timedelta(days=1))
        self.count_from_now()
        self.has_unfinished = self.has_unfinished.replace(
            "WHERE taken",
            f"WHERE intakes.routine_id > '{self._new_routines}'"
            f" AND queues.routine_id > '{self._new_routines}' AND taken",
        )
        assert self._new_routines in self.has_unfinished

    def count_from_now(self):
        mark = first_id_at("", datetime.now(UTC))
        # Not a join: statistics know of none of these rows, so it would compare every pair.
        self.finished = f"""
            SELECT count(*) FROM (
                SELECT id FROM runs WHERE id > 'run{mark}' AND status = 'succeeded'
                INTERSECT SELECT run_id FROM triggers WHERE id > 'trg{mark}'
                INTERSECT SELECT run_id FROM messages WHERE id > 'msg{mark}'
                INTERSECT SELECT run_id FROM journal WHERE run_id > 'run{mark}'
            ) whole
        """


def wait_for_pruning(running):
    """A scheduler begins with its hourly round, which holds a lock in each of its steps."""

    def is_quiet():
        for _ in range(50):
            assert not running.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")
            time.sleep(0.02)
        return True

    eventually(is_quiet, "the first round of pruning", 120)


def compare(title, figures, more_is_better=False):
    print(f"\n{title}")
    for label, each in zip(("Near-empty", "Full"), figures.values(), strict=True):
        print(f"  {label:24}{measuring.spread(each)}")
    empty, full = map(statistics.median, figures.values())
    slowdown = empty / full if more_is_better else full / empty
    print(f"  The full database takes {slowdown:.2f}x as long (target {TARGET}x)", flush=True)


def reading(urls, stems, rounds):
    with ExitStack() as held:
        stacks = [held.enter_context(measuring.rota_up(ROTA_DATABASE_URL=url)) for url in urls]
        wait_for_pruning(held.enter_context(measuring.running_of(stacks[0])))
        each = zip(stacks, stems, strict=True)
        readers = [pages.Reader(stack, stem) for stack, own in each for stem in own]
        table = pages.table_of(readers, [*LISTS, *PAGES], 4 * rounds + 1)
    print("\nOne small account when the database is near-empty and full, and a large one in it.")
    pages.show("Lists and pages, ms", ("near-empty", "full", "large"), table)
    ratios = {address: full / empty for address, (empty, full, _) in table.items()}
    worst = max(ratios, key=ratios.get)
    print(f"  The full database takes {statistics.median(ratios.values()):.2f}x as long,", end=" ")
    print(f"and at worst {ratios[worst]:.2f}x: {worst} (target {TARGET}x)")
    pages.show_slowest(table)


def running_runs(rota, urls, paths, rounds):
    with ExitStack() as held:
        stamps = [held.enter_context(workloads.stamp_file()) for _ in urls]
        sides = [
            held.enter_context(rota.serving(url, paths, stamps=path))
            for url, path in zip(urls, stamps, strict=True)
        ]
        wait_for_pruning(sides[0])

        def throughput(side):
            rota.count_from_now()
            return workloads.throughput(rota, sides[side])

        waits = measuring.interleaved(
            (0, 1), lambda side: workloads.latency(sides[side], stamps[side], calls=20), rounds
        )
        compare("Idle: POST to the job's first line, ms", waits)
        rates = measuring.interleaved((0, 1), throughput, rounds)
        compare("Webhook to finished run, per second", rates, more_is_better=True)


def main(arguments=None):
    options = measuring.options_of(__doc__, arguments, routines=1_000_000, rounds=5)
    usual = pages.SMALL._replace(accounts=options.routines // pages.SMALL.routines)
    with ExitStack() as held:
        server = held.enter_context(embedded(Postgres, settings=seeding.SERVER_SETTINGS))
        rota, began = AmongHistory(server.url, held), time.monotonic()
        template, paths = rota.webhooks
        name = urlsplit(template).path.lstrip("/")
        urls = empty, full = [held.enter_context(new_database(server.url, name)) for _ in range(2)]
        stems = seeding.seed(rota, empty, [pages.SMALL]), seeding.seed(rota, full, [usual, LARGE])
        with psycopg.connect(full) as connection:
            routines, runs, size = connection.execute(_COUNTS).fetchone()
        assert routines > options.routines and runs > usual.accounts * usual.runs
        took = time.monotonic() - began
        print(
            f"\n{routines:,} routines and {runs:,} runs: {size}, made in {took:.0f} s", flush=True
        )
        reading(urls, stems, options.rounds)
        running_runs(rota, urls, paths, options.rounds)


if __name__ == "__main__":
    main()
