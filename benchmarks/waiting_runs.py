"""Memory for each run that waits on a slow model in one runner, and whether any loses its lease."""

import time

from benchmarks import measuring
from benchmarks.contenders import ROOMY
from benchmarks.scripted import FOUND, scripted
from tests.support.waiting import eventually

TARGET_MEGABYTES = 1
PATIENCE_SECONDS = 120
_FINISHED = "SELECT count(finished_at) FROM runs"
_AT_FIRST_ATTEMPT = f"""
    SELECT count(*) FROM runs
    WHERE status = 'succeeded' AND result = '{FOUND}' AND attempt = 1 AND crashes = 0
"""


def main(arguments=None):
    # Longer than a lease of 30 seconds and the wait of a rescuer, so only renewal keeps a run.
    options = measuring.options_of(__doc__, arguments, runs=1000, seconds=45)
    count = options.runs
    with (
        measuring.rota_up() as stack,
        scripted() as servers,
        stack.account(limits=ROOMY | {"concurrent_runs": count}) as account,
        measuring.running_of(stack) as running,
    ):
        [runner], routines = stack.pids("runner"), servers.routines(account, count)
        account.run_of(account.send(routines[0]), "succeeded")  # Loads the model's libraries.
        empty, asked = measuring.megabytes(runner), servers.ask("hold")["model"]

        measuring.call_each(routines)
        eventually(lambda: servers.ask()["model"] >= asked + count, "every run", PATIENCE_SECONDS)
        cpu = measuring.cpu_seconds(runner)
        time.sleep(options.seconds)
        full, cpu = measuring.megabytes(runner), measuring.cpu_seconds(runner) - cpu
        leased = running.value("SELECT count(*) FROM runs WHERE lease_until > now()")

        servers.ask("release")
        began = time.monotonic()
        eventually(lambda: running.value(_FINISHED) > count, "every answer", PATIENCE_SECONDS)
        took, kept = time.monotonic() - began, running.value(_AT_FIRST_ATTEMPT) - 1
        calls = servers.ask()["model"] - asked

    print(f"\n{count:,} runs waiting {options.seconds} s on a model, in one runner")
    each = (full - empty) / count
    print(f"  {each:.3f} MB each (target {TARGET_MEGABYTES}), from {empty:.0f} to {full:.0f} MB")
    print(f"  {cpu / options.seconds:.1%} of a core while they wait")
    print(f"  {count - kept} lost their lease or failed; all ended {took:.1f} s after the answers")
    assert (leased, kept, calls) == (count, count, 2 * count), (leased, kept, calls)


if __name__ == "__main__":
    main()
