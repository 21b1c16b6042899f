"""What Rota costs with nothing to do, and how soon it starts."""

import statistics
import subprocess
import time

import psutil

from benchmarks import measuring
from rota.service_names import SERVICES
from tests.support.stack import ROTA, clean_environment

SHARE_OF_CORE, MEGABYTES, UP_SECONDS, HELP_SECONDS = 0.03, 550, 8, 0.3
SETTLE_SECONDS = 5


def family(pids):
    return [*pids, *(child.pid for pid in pids for child in psutil.Process(pid).children())]


def at_rest(stack, seconds):
    with stack.account() as account:
        account.run_of(account.send(account.routine(notify="never")), "succeeded")
    time.sleep(SETTLE_SECONDS)
    pids = {name: stack.pids(name) for name in (*SERVICES, "postgres", "nats")}
    pids |= {"postgres": family(pids["postgres"]), "rota up": [stack.process.pid]}
    before = {pid: _cpu_or_none(pid) for each in pids.values() for pid in each}
    time.sleep(seconds)
    after = {pid: _cpu_or_none(pid) for pid in before}
    costs = {}
    for name, each in pids.items():
        # Postgres's vacuum workers come and go.
        lasting = [pid for pid in each if None not in (before[pid], after[pid])]
        assert name == "postgres" or lasting == each, f"The {name} ended."
        cpu = sum(after[pid] - before[pid] for pid in lasting)
        costs[name] = cpu / seconds, measuring.megabytes(*lasting)
    return costs


def _cpu_or_none(pid):
    try:
        return measuring.cpu_seconds(pid)
    except psutil.NoSuchProcess:
        return None


def seconds_to_start(stack):
    stack.stop()
    assert not (stack.data_dir / "rota.json").exists(), "It would seem ready at once."
    began = time.monotonic()
    stack.start()
    return time.monotonic() - began


def seconds_to_help():
    began = time.monotonic()
    assert "routines" in subprocess.check_output(
        [*ROTA, "--help"], env=clean_environment(), text=True
    )
    return time.monotonic() - began


def main(arguments=None):
    options = measuring.options_of(__doc__, arguments, seconds=60, rounds=5)
    with measuring.rota_up() as stack:
        costs = at_rest(stack, options.seconds)
        starts = [seconds_to_start(stack) for _ in range(options.rounds)]
    helps = [seconds_to_help() for _ in range(options.rounds)]

    print(f"\nIdle for {options.seconds} s: share of a core, and memory (PSS)")
    for name, (share, memory) in costs.items():
        print(f"  {name:24}{share:8.2%}{memory:8.0f} MB")
    share, memory = map(sum, zip(*(costs[name] for name in SERVICES), strict=True))
    target = f"target {SHARE_OF_CORE:.0%} and {MEGABYTES} MB"
    print(f"  {'The six services':24}{share:8.2%}{memory:8.0f} MB   ({target})")
    print(f"  A second rota up: {statistics.median(starts):.1f} s (target {UP_SECONDS} s)")
    print(f"  rota --help: {statistics.median(helps):.2f} s (target {HELP_SECONDS} s)")


if __name__ == "__main__":
    main()
