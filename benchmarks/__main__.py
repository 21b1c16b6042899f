"""Measure Rota beside its peers: interleaved rounds on one Postgres, medians, and their ratios."""

import argparse
import statistics
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from benchmarks import workloads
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
    "idle": Race("Idle: POST to the job's first line, ms", workloads.idle_milliseconds, False, 1),
    "due": Race(
        "10,000 schedules due at once: last start, s", workloads.last_start_seconds, False, 5
    ),
}


def race(name, rota, peers, batched_peers, rounds):
    title, measure, more_is_better, target, with_batched_peers = RACES[name]
    contenders = [rota, *peers, *(batched_peers if with_batched_peers else ())]
    figures = {contender: [] for contender in contenders}
    print(f"\n{title}", flush=True)
    for number in range(rounds):
        first = number % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            figures[contender].append(measure(contender))
    medians = {contender: statistics.median(each) for contender, each in figures.items()}
    for contender, each in figures.items():
        print(
            f"  {contender.label:24}{medians[contender]:10,.1f}   ({min(each):,.1f} to {max(each):,.1f})"
        )
    if peers:
        ratios = [
            (medians[rota] / medians[peer]) ** (1 if more_is_better else -1) for peer in peers
        ]
        print(f"  Rota against the best peer: {min(ratios):.2f}x (target {target}x)", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(RACES)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--no-batched", action="store_true", help="leave the batched peers out")
    options = parser.parse_args()
    if unknown := set(options.names).difference(RACES):
        parser.error(f"no benchmark is named {unknown.pop()}")

    with ExitStack() as held:
        # Procrastinate needs this vacuum to keep its pace, and all share the one server.
        url = held.enter_context(embedded(Postgres, settings={"autovacuum_naptime": "1s"})).url
        kinds = () if options.alone else (Dbos, Procrastinate)
        peers = [kind(url, held) for kind in kinds]
        batched_peers = [kind(url, held, "batched") for kind in kinds if not options.no_batched]
        rota = Rota(url, held)
        for name in options.names or RACES:
            race(name, rota, peers, batched_peers, options.rounds)


if __name__ == "__main__":
    main()
