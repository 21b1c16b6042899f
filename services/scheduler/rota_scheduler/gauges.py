"""What is waiting, read from Postgres. Reported here, it shows while others are down."""

from prometheus_client import Gauge

from rota import holds
from rota.db import Database
from rota.service_names import SERVICES


def _age(query: str) -> str:
    return f"SELECT greatest(0, extract(epoch FROM now() - ({query})))"


# Each reads only a queue table or a partial index, however long the history is.
_MEASURES = {
    Gauge("rota_runs_running", "Runs that some runner holds."): (
        "SELECT count(*) FROM runs WHERE status = 'running'"
    ),
    Gauge("rota_ready_queues", "Queues that wait for a runner to look at them."): (
        "SELECT count(DISTINCT queue_id) FROM ready WHERE ready_at <= now()"
    ),
    Gauge("rota_ready_age_seconds", "How long the oldest of those has waited."): _age(
        "SELECT min(ready_at) FROM ready"
    ),
    Gauge("rota_waiting_triggers", "Accepted triggers whose run has not started."): """
        SELECT sum(i.accepted - q.taken + q.held) FROM (SELECT DISTINCT queue_id FROM ready) r
        JOIN intakes i ON i.routine_id = r.queue_id JOIN queues q ON q.routine_id = r.queue_id
    """,
    Gauge("rota_queued_age_seconds", "How long the oldest queued run has waited."): _age(
        "SELECT min(queued_at) FROM runs WHERE status = 'queued'"
    ),
    Gauge("rota_overdue_seconds", "How long the oldest due time has had no trigger."): _age(
        "SELECT min(next_due_at) FROM due_times WHERE next_due_at IS NOT NULL"
    ),
    Gauge("rota_approvals_pending", "Approvals that nobody has decided."): (
        "SELECT count(*) FROM approvals WHERE status = 'pending'"
    ),
    Gauge("rota_outbox_events", "Events that the bus has not acknowledged."): (
        "SELECT sum(cardinality(event_ids)) FROM outbox"
    ),
    Gauge("rota_outbox_age_seconds", "How long the oldest of those has waited."): _age(
        "SELECT min(created_at) FROM outbox"
    ),
    Gauge("rota_notice_request_age_seconds", "How long the notifier has left a request."): _age(
        "SELECT min(created_at) FROM notice_requests"
    ),
    Gauge("rota_dead_letters", "Events that a handler gave up on."): (
        "SELECT count(*) FROM dead_letters"
    ),
    Gauge("rota_runs_held", "1 while no run may start, as after a restore."): (
        f"SELECT ({holds.IS_HELD})::int"
    ),
}
_QUEUED = Gauge("rota_runs_queued", "Queued runs by what they wait for.", ["reason"])
_REPLICAS = Gauge("rota_replicas", "Processes that Postgres has heard from lately.", ["service"])

_FIGURES = "SELECT " + ", ".join(f"({sql}) AS m{n}" for n, sql in enumerate(_MEASURES.values()))
_BY_REASON = (
    "SELECT coalesce(reason, 'runner'), count(*) FROM runs WHERE status = 'queued' GROUP BY 1"
)
_BY_SERVICE = """
    SELECT service, count(*) FROM presences
    WHERE seen_at > now() - make_interval(secs => %(lease)s) GROUP BY 1
"""


async def measure(db: Database) -> None:
    """Every scheduler reports the same figures, so queries take the `max`."""
    async with db.begin(keyed=True) as tx:
        figures = await tx.row(_FIGURES)
        queued = await tx.rows(_BY_REASON)
        replicas = dict(await tx.rows(_BY_SERVICE, lease=db.settings.lease_seconds))
    for gauge, figure in zip(_MEASURES, figures or (), strict=True):
        gauge.set(figure or 0)
    _QUEUED.clear()
    for reason, count in queued:
        _QUEUED.labels(reason).set(count)
    for service in SERVICES:
        _REPLICAS.labels(service).set(replicas.get(service, 0))
