"""Times each list of the API on a near-empty database, then on a large one.

python -m benchmarks.api_lists [RUNS OF OTHER ACCOUNTS]
"""

import asyncio
import sys
import time
from statistics import median

import httpx

from rota.migrations import upgrade
from rota.service import Service
from rota_api.http.application import application
from rota_cli.embedded.postgres import Postgres
from tests.support.servers import embedded
from tests.support.world import World, settings_for

ROUTINES, RUNS, FEW = 1000, 100_000, 50
# Postgres may switch a prepared statement to a generic plan from its sixth use.
ROUNDS = 15

# Older rows get lower IDs, so the measured accounts' history lies behind everyone else's.
HISTORY = """
    WITH made AS (
        SELECT lpad(to_hex(%(first)s + n), 23, '0') AS id, r.id AS routine_id, r.agent_id,
               r.created_by, r.conversation_id,
               coalesce(%(account)s || n %% 500, r.account_id) AS account_id
        FROM generate_series(1, %(count)s) n
        JOIN routines r ON r.id = (%(routines)s::text[])[1 + n %% cardinality(%(routines)s::text[])]
    ), runs AS (
        INSERT INTO runs (id, account_id, routine_id, queue_id, agent_id, member_id, kind, pool,
                          trigger_ids, status, result, planned_at, queued_at, finished_at)
        SELECT 'run_' || id, account_id, routine_id, routine_id, agent_id, created_by, 'webhook',
               'event', ARRAY['trg_' || id], 'succeeded', 'Done.', now(), now(), now() FROM made
    ), triggers AS (
        INSERT INTO triggers (id, account_id, routine_id, kind, verdict, key, fingerprint, run_id,
                              occurred_at)
        SELECT 'trg_' || id, account_id, routine_id, 'webhook', 'accepted', id, '', 'run_' || id,
               now() FROM made
    ), messages AS (
        INSERT INTO messages (id, conversation_id, role, author_id, text)
        SELECT 'msg_' || id, conversation_id, 'assistant', agent_id, 'Done.' FROM made
    )
    INSERT INTO events (id, account_id, type, body)
    SELECT 'evt_' || id, account_id, 'rota.run.finished.v1', '{}' FROM made
"""
OTHER_BACKENDS = """
    SELECT 1 FROM pg_stat_activity WHERE application_name = 'rota' AND pid <> pg_backend_pid()
"""
ROWS_READ = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_user_tables"
PATHS = [
    "/routines",
    "/routines?q=none",
    "/runs",
    "/runs?status=succeeded",
    "/runs?status=failed",
    "/runs?routine_id={routine.id}",
    "/runs?routine_id={routine.id}&status=succeeded",
    "/triggers",
    "/triggers?routine_id={routine.id}",
    "/triggers?verdict=refused",
    "/triggers?key=00000000000000000000007",
    "/conversations",
    "/conversations/{routine.conversation_id}/messages",
    "/approvals",
    "/events",
    "/events?type=approval.decided",
    "/usage",
]


async def add_history(world: World, routines: list, first: int, count: int, account=None) -> None:
    ids = [routine.id for routine in routines]
    for done in range(0, count, 20_000):
        batch = {"first": first + done, "count": min(20_000, count - done)}
        await world.sql(HISTORY, routines=ids, account=account, **batch)


async def rows_read(world: World) -> int:
    """Unlike a time, this does not depend on how busy the machine is."""
    await world.db.close()  # A backend reports its counts as it exits.
    while await world.db.row(OTHER_BACKENDS):
        await world.db.close()
    return int((await world.db.row(ROWS_READ))[0])


async def timed(http: httpx.AsyncClient, world: World, routine) -> list[str]:
    await world.sql("ANALYZE")
    headers, medians = {"Authorization": f"Bearer {world.token}"}, []
    for path in PATHS:
        seconds, before = [], await rows_read(world)
        for _ in range(ROUNDS):
            began = time.perf_counter()
            answer = await http.get(f"/v1{path.format(routine=routine)}", headers=headers)
            seconds.append(time.perf_counter() - began)
            answer.raise_for_status()
        rows = (await rows_read(world) - before) // ROUNDS
        medians.append(f"{median(seconds) * 1000:.1f} ({rows})")
    return medians


async def measure(database_url: str, others: int) -> None:
    service = Service("api", settings_for(database_url, "nats://unused", lease_seconds=30))
    http = httpx.AsyncClient(
        transport=httpx.ASGITransport(application(service)), base_url="http://a"
    )
    small = await World(service.db).populate()
    few = [await small.routine() for _ in range(FEW)]
    await add_history(small, few[:1], 0, FEW)
    columns = [await timed(http, small, few[0])]

    large, rest = await small.other_account(), await small.other_account()
    many = [await large.routine() for _ in range(ROUTINES)]
    await add_history(large, many, FEW, RUNS)
    await add_history(rest, [await rest.routine() for _ in range(FEW)], FEW + RUNS, others, "acc_")
    columns += [await timed(http, small, few[0]), await timed(http, large, many[0])]

    print(f"Median ms (rows read) for a page of 50. The large database has {RUNS + others:,} runs.")
    print(f"{'':52}{'near-empty':>12}{'small account':>15}{'large account':>15}")
    for path, *row in zip(PATHS, *columns, strict=True):
        print(f"{path:52}{row[0]:>12}{row[1]:>15}{row[2]:>15}")
    await service.db.close()


if __name__ == "__main__":
    with embedded(Postgres) as postgres:
        upgrade(postgres.url)
        asyncio.run(measure(postgres.url, int(sys.argv[1]) if sys.argv[1:] else 2_000_000))
