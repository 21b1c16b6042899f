"""Which of the services that a routine depends on were down, from their heartbeats."""

from datetime import datetime

from rota.db import Transaction
from rota.ledger.wording import Clock

_SOURCES = {
    "schedule": "scheduler",
    "loop": "scheduler",
    "webhook": "ingress",
    "email": "mailwatch",
}
_COSTS = {
    "scheduler": "so due times were recorded late or missed",
    "ingress": "so calls got no answer, and only those that their sender sent again are recorded",
    "mailwatch": "so mail waited in the inbox",
    "runner": "so no run could start or go on",
    "notifier": "so mail and deliveries waited",
}
_MOST_GAPS = 6

# Replicas overlap, so a gap begins at the last heartbeat of all the processes started so far.
_GAPS = """
    SELECT * FROM (
        SELECT service, max(seen_at) OVER earlier AS began, lead(since) OVER earlier AS ended
        FROM presences WHERE service = ANY(%(services)s)
        WINDOW earlier AS (PARTITION BY service ORDER BY since, id ROWS UNBOUNDED PRECEDING)
    ) gap
    WHERE coalesce(ended, now()) - began > make_interval(secs => %(lease)s)
      AND began <= %(end)s AND coalesce(ended, now()) >= %(start)s
    ORDER BY began DESC LIMIT %(most)s
"""
_KNOWN = "SELECT DISTINCT service FROM presences WHERE since <= %(end)s"


async def outages(
    tx: Transaction, kind: str, start: datetime, end: datetime, clock: Clock
) -> list[str]:
    services = [_SOURCES[kind], "runner", "notifier"]
    lease = tx.settings.lease_seconds
    gaps = await tx.rows(
        _GAPS, services=services, lease=lease, start=start, end=end, most=_MOST_GAPS
    )
    known = {row.service for row in await tx.rows(_KNOWN, end=end)}
    sentences = [
        f"There is no record that the {service} had been running by then."
        for service in services
        if service not in known
    ]
    for gap in reversed(gaps):
        began = f"about {clock(gap.began)}"
        span = f"was down from {began} to {clock(gap.ended)}" if gap.ended else ""
        sentences.append(
            f"The {gap.service} {span or f'has been down since {began}'}, {_COSTS[gap.service]}."
        )
    return sentences or [f"The {services[0]}, the runner and the notifier were up."]
