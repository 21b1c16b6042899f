"""What must stay flat under a steady load."""

import time

import psutil
import psycopg

from tests.chaos.cluster import SERVICES

QUEUE_TABLES = ["ready", "outbox", "notice_requests", "intakes", "queues", "slots", "due_times"]
QUERY = """
    SELECT (SELECT count(*) FROM pg_stat_activity WHERE application_name = 'rota'),
           (SELECT sum(pg_total_relation_size(name)) FROM unnest(%s::regclass[]) AS name)
"""


def line(cluster, calls):
    processes = {name: [psutil.Process(pid) for pid in cluster.pids(name)] for name in SERVICES}
    memory = {
        name: sum(p.memory_info().rss for p in each) // 2**20 for name, each in processes.items()
    }
    files = sum(process.num_fds() for each in processes.values() for process in each)
    with psycopg.connect(cluster.postgres.url) as connection:
        connections, size = connection.execute(QUERY, [QUEUE_TABLES]).fetchone()
    return (
        f"{time.strftime('%T')} {calls:8,} calls; RSS in MiB {memory}; {files} open files; "
        f"{connections} connections; queue tables {size / 2**20:.1f} MiB"
    )
