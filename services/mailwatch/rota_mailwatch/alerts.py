"""A broken inbox shows its problem at once, and alerts its owner once."""

import logging
from datetime import timedelta

from sqlalchemy import func, select

from rota import notices
from rota.db import Transaction
from rota.inboxes.inbox import InboxError
from rota.tables import connections
from rota.tables.mailwatch import watches
from rota.text import storable
from rota_contracts import ConnectionData, ConnectionFailed
from rota_mailwatch import leases

log = logging.getLogger(__name__)

# A fault that may pass by itself is worth an alert after so many polling intervals.
PATIENCE_POLLS = 5
HEALTHY = {"problem": None, "failing_since": None, "alerted": False}


async def note_failure(tx: Transaction, lease: leases.Lease, error: InboxError, poll: int) -> None:
    since = func.coalesce(watches.c.failing_since, tx.now)
    watch = await leases.write(tx, lease, problem=storable(str(error)), failing_since=since)
    has_lasted = tx.now - watch.failing_since >= timedelta(seconds=PATIENCE_POLLS * poll)
    if watch.alerted or not (error.lasting or has_lasted):
        return
    await leases.write(tx, lease, alerted=True)
    connection = await tx.row(select(connections).where(connections.c.id == lease.connection_id))
    assert connection
    about = {"account_id": connection.account_id, "connection_id": connection.id}
    notices.request(tx, "connection", message=watch.problem, **about)
    data = ConnectionData(connection_name=connection.name, kind=connection.kind, **about)
    tx.announce(ConnectionFailed, data)
    log.warning("An inbox is broken: %s", watch.problem, extra=about)
