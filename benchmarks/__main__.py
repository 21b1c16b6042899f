"""Measure Rota beside its peers: interleaved rounds on one Postgres, medians, and their ratios."""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from benchmarks import measuring, workloads
from benchmarks.contenders import Dbos, Procrastinate, Rota
from rota_cli.embedded.postgres import Postgres
from tests.support.servers import embedded


class Race(NamedTuple):
    title: str
    measure: Callable
    more_is_better: bool
    target: float
    with_batched_peers: bool = False


RACES = {
    "accept": Race(
        "Webhooks durably accepted per second", workloads.accepted_per_second, True, 5, True
    ),
    "finish": Race(
        "Webhook to finished run, per second", workloads.finished_per_second, True, 4, True
    ),
    "start": Race("Idle: POST to the job's first line, ms", workloads.idle_milliseconds, False, 1),
    "due": Race(
        "10,000 schedules due at once: last start, s", workloads.last_start_seconds, False, 5, True
    ),
}
# Each is a module, which can be run by itself with options for its sizes.
OTHERS = (
    "agent_loop",
    "fairness",
    "waiting_runs",
    "inboxes",
    "due_times",
    "idle",
    "cost",
    "pages",
    "sizes",
    "history",
)


def race(name, rota, peers, batched_peers, rounds):
    title, measure, more_is_better, target, with_batched_peers = RACES[name]
    contenders = [rota, *peers, *(batched_peers if with_batched_peers else ())]
    print(f"\n{title}", flush=True)
    figures = measuring.interleaved(contenders, measure, rounds)
    medians = {contender: statistics.median(each) for contender, each in figures.items()}
    for contender, each in figures.items():
        print(f"  {contender.label:24}{measuring.spread(each)}")
    if peers:
        ratios = [
            (medians[rota] / medians[peer]) ** (1 if more_is_better else -1) for peer in peers
        ]
        print(f"  Rota against the best peer: {min(ratios):.2f}x (target {target}x)", flush=True)


def run_races(names, options):
    with ExitStack() as held:
        # Procrastinate needs this vacuum to keep its pace, and all share the one server.
        url = held.enter_context(embedded(Postgres, settings={"autovacuum_naptime": "1s"})).url
        kinds = () if options.alone else (Dbos, Procrastinate)
        peers = [kind(url, held) for kind in kinds]
        batched_peers = [kind(url, held, "batched") for kind in kinds if not options.no_batched]
        rota = Rota(url, held)
        for name in names:
            race(name, rota, peers, batched_peers, options.rounds)


def main():
    known = [*RACES, *OTHERS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(known)}")
    parser.add_argument("--rounds", type=int, default=5, help="for the first four")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--no-batched", action="store_true", help="leave the batched peers out")
    options = parser.parse_args()
    if unknown := set(options.names).difference(known):
        parser.error(f"no benchmark is named {unknown.pop()}")

    names = options.names or known
    if races := [name for name in names if name in RACES]:
        run_races(races, options)
    for name in names:
        if name in OTHERS:
            subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)


if __name__ == "__main__":
    main()
