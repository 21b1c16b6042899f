"""Gauges of what is still to be sent. Every replica reports the same figures."""

from prometheus_client import Gauge

from rota.db import Database

PENDING = Gauge("rota_deliveries_pending", "Deliveries that are still to be sent.", ["kind"])
OLDEST = Gauge("rota_delivery_age_seconds", "How long the oldest has waited.", ["kind"])

_BACKLOG = """
    SELECT kind, count(*) AS pending, extract(epoch FROM now() - min(created_at))::float8 AS oldest
    FROM deliveries WHERE status = 'pending' GROUP BY kind
"""


async def measure(db: Database) -> None:
    found = {row.kind: row[1:] for row in await db.rows(_BACKLOG)}
    for kind in ("mail", "slack", "webhook"):
        pending, oldest = found.get(kind, (0, 0))
        PENDING.labels(kind).set(pending)
        OLDEST.labels(kind).set(oldest)
