"""Fill a database quickly, with copies of the rows that Rota made for two routines and one run.

Each copied account, routine and run has a stem: the part of an ID after its prefix, which begins
with its time. The IDs of all that belongs to it share the stem.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import psycopg

from benchmarks import measuring, seeded_rows
from rota import tables
from tests.support.waiting import eventually
from tests.support.world import World

# Runs span 80 days, so pruning at 90 leaves them.
_PLAN = """
    CREATE FUNCTION seed.stem(at timestamptz, number bigint) RETURNS text STABLE
    RETURN to_hex((date_part('epoch', at) * 1e6)::bigint) || lpad(to_hex(number), 10, '0');

    CREATE UNLOGGED TABLE seed.accounts AS
    SELECT *, seed.stem(now() - interval '82 days', size * 1000000 + n) AS account
    FROM seed.sizes, generate_series(1, accounts) n;

    CREATE UNLOGGED TABLE seed.routines AS
    SELECT *, seed.stem(now() - interval '81 days', row_number() OVER (ORDER BY n)) AS routine
    FROM (
        SELECT account, each AS n, CASE each % 2 WHEN 0 THEN 'webhook' ELSE 'schedule' END AS kind,
               CASE each % 2 WHEN 0 THEN 2 * runs / routines ELSE 0 END AS runs
        FROM seed.accounts, generate_series(1, routines) each
    ) each;

    CREATE UNLOGGED TABLE seed.runs AS
    SELECT *, seed.stem(at, n) AS run FROM (
        SELECT *, row_number() OVER (ORDER BY at) AS n FROM (
            SELECT account, routine, position,
                   now() - interval '80 days' * (1 - (position - random()) / runs) AS at
            FROM seed.routines, generate_series(1, runs) position
        ) each
    ) each;
"""
_INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid), indisprimary FROM pg_index
    WHERE indrelid = %s::regclass
      AND (indisprimary OR NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid))
"""
_FOREIGN_KEYS = """
    SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE contype = 'f'
"""
# With no replica to feed, Postgres writes a newly filled table once, not twice. Commits still sync.
SERVER_SETTINGS = {"wal_level": "minimal", "max_wal_senders": "0"}


class Size(NamedTuple):
    """So many accounts, each with these routines and runs. Half the routines are schedules."""

    accounts: int
    routines: int
    runs: int


def seed(rota, url, sizes):
    """Returns the stem of one account of each size."""
    with rota.serving(url, [], ("ingress", "runner")) as running, running.connection:
        account_id = measuring.with_database(url, _make_pattern)
        eventually(lambda: running.value("SELECT count(finished_at) FROM runs"), "the first run")
        eventually(lambda: rota.is_drained(running), "its events")
    with _connect(url) as connection:
        connection.execute("CREATE SCHEMA seed; CREATE SCHEMA pattern; SELECT setseed(0)")
        for table, rows in seeded_rows.PATTERNS.items():
            chosen = rows.format(account=f"'{account_id}'")
            connection.execute(f"CREATE TABLE pattern.{table} AS SELECT * FROM {table} {chosen}")
            connection.execute(f"ANALYZE pattern.{table}")
        listed = ", ".join(str((number, *size)) for number, size in enumerate(sizes))
        connection.execute(
            f"CREATE TABLE seed.sizes (size, accounts, routines, runs) AS VALUES {listed}; {_PLAN}"
            "ANALYZE seed.accounts, seed.routines, seed.runs"
        )
        firsts = connection.execute("SELECT account FROM seed.accounts WHERE n = 1 ORDER BY size")
        stems = [stem for (stem,) in firsts]
        with ThreadPoolExecutor(2) as threads:
            with _without_foreign_keys(connection):
                list(threads.map(lambda table: _fill(url, table), seeded_rows.COPIES))
            connection.execute("DROP SCHEMA seed, pattern CASCADE")
            list(threads.map(lambda table: _vacuum(url, table), seeded_rows.COPIES))
        connection.execute("CHECKPOINT")
    return stems


async def _make_pattern(db):
    world = await World(db).populate(routines=10**9)
    yearly = {"kind": "cron", "expression": "0 9 1 1 *"}
    await world.routine({"kind": "schedule", "schedule": yearly})
    await world.offer(await world.routine(notify="never"), {"order": 1042, "total": 19.5}, key="1")
    return world.account.id


def _connect(url):
    memory = "-c work_mem=1GB -c maintenance_work_mem=1GB"
    return psycopg.connect(url, autocommit=True, options=memory)


@contextmanager
def _without_foreign_keys(connection):
    keys = connection.execute(_FOREIGN_KEYS).fetchall()
    for table, name, _ in keys:
        connection.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    yield
    for table, name, definition in keys:
        connection.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def _fill(url, table):
    """Indexes are built afterwards, which is several times quicker."""
    with _connect(url) as connection, connection.transaction():
        indexes = connection.execute(_INDEXES, [table]).fetchall()
        connection.execute(f"CREATE TEMP TABLE kept AS TABLE {table}; TRUNCATE {table}")
        for name, _, is_key in indexes:
            drop = f"ALTER TABLE {table} DROP CONSTRAINT" if is_key else "DROP INDEX"
            connection.execute(f"{drop} {name}")
        for source, changed in seeded_rows.COPIES[table]:
            names = tables.metadata.tables[table].columns.keys()
            values = {name: f'p."{name}"' for name in names if "pattern." in source} | changed
            columns = ", ".join(f'"{name}"' for name in values)
            selected = ", ".join(values.values())
            connection.execute(f"INSERT INTO {table} ({columns}) SELECT {selected} FROM {source}")
        connection.execute(f"INSERT INTO {table} TABLE kept")
        for name, definition, is_key in indexes:
            connection.execute(definition)
            if is_key:
                connection.execute(f"ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {name}")


def _vacuum(url, table):
    with _connect(url) as connection:
        connection.execute(f"VACUUM ANALYZE {table}")
