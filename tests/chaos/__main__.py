"""Break a whole Rota under load, then audit every trigger. With --faults 0 it is a soak."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tests.chaos import audit, vitals
from tests.chaos.rounds import LEASE_SECONDS, new_round

print = partial(print, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="decides the faults and their order")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--triggers", type=int, default=100_000, help="go on until so many calls")
    parser.add_argument("--rate", type=int, default=200, help="calls a second")
    parser.add_argument("--minutes", type=float, default=30, help="the longest to wait for them")
    options = parser.parse_args()
    log = Path(tempfile.mkstemp(prefix="rota-chaos-", suffix=".log")[1])
    print(f"The services log to {log}.")

    with new_round(log) as chaos:
        deadline = time.monotonic() + 60 * options.minutes
        chaos.traffic.start(options.rate)
        chaos.break_things(options.seed, options.faults, gap_seconds=2, report=print)
        while len(chaos.traffic.answered) < options.triggers and time.monotonic() < deadline:
            time.sleep(min(60, max(0, deadline - time.monotonic())))
            print(vitals.line(chaos.cluster, len(chaos.traffic.answered)))
        evidence = chaos.settle()

    findings = audit.audit(evidence)
    for kind, what in findings[:50]:
        print(f"{kind}: {what}")
    count("triggers", (trigger["kind"] for trigger in evidence.accepted))
    count("runs", (run["reason"] or run["status"] for run in evidence.runs))
    count("approvals", (approval["kind"] for approval in evidence.approvals))
    standstill = audit.longest_standstill(evidence, chaos.healed)
    print(f"{len(evidence.writes):,} writes and {len(chaos.healed)} faults")
    print(f"Work moved again within {standstill:.1f} s; the lease is {LEASE_SECONDS} s")
    kinds = Counter(kind for kind, _ in findings)
    lost, doubled = kinds.pop("lost", 0), kinds.pop("doubled", 0)
    print(f"{lost} lost, {doubled} doubled, {kinds.total()} other findings")
    return bool(findings)


def count(noun, kinds):
    counts = Counter(kinds)
    print(f"{counts.total():,} {noun}: {dict(counts)}")


if __name__ == "__main__":
    sys.exit(main())
