"""What goes wrong. Each fault returns once its cause is over."""

import os
import shutil
import signal
import time
from contextlib import suppress

from tests.chaos.cluster import SERVICES
from tests.support.waiting import eventually

# The runner holds the most state, so it gets the most faults.
VICTIMS = (*SERVICES, "runner", "runner", "ingress")


def kill_a_service(cluster, chance):
    return _end_one(cluster, chance, chance.choice(VICTIMS), signal.SIGKILL)


def stop_a_service(cluster, chance):
    return _end_one(cluster, chance, chance.choice(VICTIMS), signal.SIGTERM)


def freeze_a_service(cluster, chance):
    """For up to two leases, so that some wake to find their work taken."""
    name = chance.choice(VICTIMS)
    pid = _one_of(cluster, chance, name)
    _signal(pid, signal.SIGSTOP)
    time.sleep(chance.uniform(0.1, 2) * cluster.lease_seconds)
    _signal(pid, signal.SIGCONT)
    return name


def restart_postgres(cluster, chance):
    how = chance.choice([signal.SIGKILL, signal.SIGINT])
    [before] = eventually(lambda: cluster.pids("postgres"))
    _signal(before, how)
    eventually(
        lambda: any(p != before and cluster.postgres.is_ready(p) for p in cluster.pids("postgres")),
        "Postgres to be back",
        seconds=180,
    )
    return how.name


def kill_a_nats_node(cluster, chance):
    return _end_one(cluster, chance, "nats", signal.SIGKILL)


def delete_the_nats_store(cluster, chance):
    with cluster.restarts:
        for pid in cluster.pids("nats"):
            _signal(pid, signal.SIGKILL)
        time.sleep(chance.uniform(0.5, 2))
        for node in cluster.nodes:
            shutil.rmtree(node.folder / "jetstream", ignore_errors=True)
    return ""


def stop_smtp(cluster, chance):
    cluster.smtp.stop()
    time.sleep(chance.uniform(1, 4))
    cluster.smtp.start()
    return ""


SHARES = {
    kill_a_service: 9,
    stop_a_service: 2,
    freeze_a_service: 3,
    restart_postgres: 2,
    kill_a_nats_node: 2,
    delete_the_nats_store: 1,
    stop_smtp: 1,
}


def deal(count, chance):
    """Every kind once, then each by its share."""
    faults = [*SHARES, *chance.choices(list(SHARES), list(SHARES.values()), k=count)][:count]
    chance.shuffle(faults)
    return faults


def _end_one(cluster, chance, name, how):
    _signal(_one_of(cluster, chance, name), how)
    return name


def _one_of(cluster, chance, name):
    pids = eventually(lambda: cluster.pids(name), f"a live {name}")
    return pids[int(chance.random() * len(pids))]


def _signal(pid, how):
    with suppress(ProcessLookupError):
        os.kill(pid, how)
