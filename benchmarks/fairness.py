"""One account's time from a webhook call to its run, while another drains a backlog at its cap."""

import random
import statistics
import time

from benchmarks import measuring
from benchmarks.contenders import ROOMY
from benchmarks.workloads import BODY
from rota import routines, triggers
from tests.support.waiting import eventually
from tests.support.world import World

TARGET = 2
ROUTINES, BATCH = 10, 1000
_QUIETLY = {"batch_size": 1, "notify": "never"}
_TIMES = """
    SELECT extract(epoch FROM started_at)::float8, extract(epoch FROM finished_at)::float8
    FROM runs WHERE routine_id = %s AND status = 'succeeded' ORDER BY id DESC LIMIT %s
"""


class Backlog:
    """An account with the default cap. Between rounds a pause that keeps its triggers holds it."""

    def __init__(self, running, count):
        self._running, self.count = running, count
        measuring.with_database(running.database_url, self._fill)

    async def _fill(self, db):
        world = await World(db).populate(**ROOMY)
        self._account_id = world.account.id
        self._routines = [await world.routine(**_QUIETLY) for _ in range(ROUTINES)]
        await self._change(db, routines.pause, "failures")
        body = b'{"body": %s}' % BODY
        for first in range(0, self.count, BATCH):
            each = [self._routines[n % ROUTINES] for n in range(first, self.count)[:BATCH]]
            offers = [triggers.Offer(routine.id, "webhook", input=body) for routine in each]
            async with db.begin() as tx:
                assert {one.verdict for one in await triggers.record(tx, offers)} == {"accepted"}

    async def _change(self, db, action, *arguments):
        for routine in self._routines:
            await World(db).change(routine, action, *arguments)

    def change(self, *how):
        measuring.with_database(self._running.database_url, lambda db: self._change(db, *how))

    def ended(self, condition):
        theirs = f"SELECT count(*) FROM runs WHERE account_id = '{self._account_id}'"
        return self._running.value(f"{theirs} AND {condition}")


def milliseconds(running, routine, calls):
    """Medians from sending a call to its run's recorded start, and to its end."""
    chance, sent = random.Random(1), []
    for _ in range(calls):
        sent.append(time.time())
        measuring.call_each([routine])
        time.sleep(chance.uniform(0.06, 0.12))

    def all_ended():
        rows = running.connection.execute(_TIMES, [routine["id"], calls]).fetchall()[::-1]
        return len(rows) == calls and rows[0][1] > sent[0] and rows

    starts, ends = zip(*eventually(all_ended, "a run for each call"), strict=True)
    return [
        statistics.median(at - call for at, call in zip(times, sent, strict=True)) * 1000
        for times in (starts, ends)
    ]


def main(arguments=None):
    options = measuring.options_of(__doc__, arguments, triggers=100_000, calls=40, rounds=5)
    idle, busy, rates = [], [], []
    with (
        measuring.rota_up() as stack,
        stack.account(limits=ROOMY) as account,
        measuring.running_of(stack) as running,
    ):
        routine, backlog = account.routine(**_QUIETLY), Backlog(running, options.triggers)
        milliseconds(running, routine, options.calls)
        for _ in range(options.rounds):
            idle.append(milliseconds(running, routine, options.calls))
            before = backlog.ended("status = 'succeeded'")
            backlog.change(routines.activate)
            eventually(lambda: backlog.ended("status = 'succeeded'") > before)  # noqa: B023
            before, began = backlog.ended("status = 'succeeded'"), time.monotonic()
            busy.append(milliseconds(running, routine, options.calls))
            drained = backlog.ended("status = 'succeeded'")
            rates.append((drained - before) / (time.monotonic() - began))
            assert drained < backlog.count, "The backlog ran out too soon. Raise --triggers."
            backlog.change(routines.pause, "failures")
            eventually(lambda: not backlog.ended("status = 'running'"))
        assert not backlog.ended("finished_at IS NOT NULL AND status <> 'succeeded'")

    print(f"\nAnother account's runs, while one drains {options.triggers:,} waiting triggers")
    print(f"  {'Drained per second':34}{measuring.spread(rates)}")
    for column, what in enumerate(("start", "end")):
        quiet, loaded = ([each[column] for each in side] for side in (idle, busy))
        print(f"  {f'Call to {what}, idle, ms':34}{measuring.spread(quiet)}")
        print(f"  {f'Call to {what}, beside it, ms':34}{measuring.spread(loaded)}")
        ratio = statistics.median(loaded) / statistics.median(quiet)
        print(f"  Against idle: {ratio:.2f}x" + (f" (target {TARGET}x)" if what == "start" else ""))


if __name__ == "__main__":
    main()
