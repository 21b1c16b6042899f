"""What the benchmarks of a whole `rota up` share."""

import argparse
import asyncio
import http.client
import statistics
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import psutil

from benchmarks.contenders import Running
from benchmarks.workloads import BODY
from rota.db import Database
from tests.support.stack import Stack
from tests.support.world import SECRET_KEY, settings_for


def options_of(module_doc, arguments, **defaults):
    """Every option is a size: `runs=500` makes `--runs`."""
    parser = argparse.ArgumentParser(description=module_doc)
    for name, default in defaults.items():
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=int, default=default, help=f"default: {default:,}")
    return parser.parse_args(arguments)


def rota_up(**variables):
    """With the default lease, which tests shorten, and leave to call this machine."""
    usual = {"ROTA_SECRET_KEY": SECRET_KEY, "ROTA_LEASE_SECONDS": "30"}
    return Stack(env=usual | {"ROTA_EGRESS_ALLOW": "127.0.0.0/8"} | variables)


@contextmanager
def running_of(stack):
    info = stack.info
    running = Running(info["database_url"], urlsplit(info["hooks_url"]).port, [], info["nats_url"])
    with running.connection:
        yield running


def with_database(url, work):
    """Await `work(db)`, from code that is not asynchronous."""

    async def run():
        db = Database(settings_for(url, "nats://unused"))
        try:
            return await work(db)
        finally:
            await db.close()

    return asyncio.run(run())


def call_each(routines, body=BODY):
    """Call these routines' webhooks, one after another, on one connection."""
    with closing(http.client.HTTPConnection(urlsplit(routines[0]["webhook_url"]).netloc)) as hooks:
        for routine in routines:
            headers = {"Content-Type": "application/json", "Idempotency-Key": str(time.time_ns())}
            hooks.request("POST", urlsplit(routine["webhook_url"]).path, body, headers)
            answer = hooks.getresponse()
            said = answer.read()
            assert answer.status == 200, said


def interleaved(sides, measure, rounds):
    """Each side's figures. The order turns each round, so that drift falls on all alike."""
    sides, figures = list(sides), {side: [] for side in sides}
    for number in range(rounds):
        first = number % len(sides)
        for side in sides[first:] + sides[:first]:
            figures[side].append(measure(side))
    return figures


def spread(figures):
    return f"{statistics.median(figures):10,.1f}   ({min(figures):,.1f} to {max(figures):,.1f})"


def cpu_seconds(*pids):
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def megabytes(*pids):
    """Proportional set size, which counts a shared page once over all who share it."""
    return sum(psutil.Process(pid).memory_full_info().pss for pid in pids) / 1e6
