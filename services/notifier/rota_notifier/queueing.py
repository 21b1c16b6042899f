"""Putting deliveries in the queue."""

from typing import Any
from zlib import crc32

from rota import tracing
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.tables.notifier import deliveries
from rota_notifier.notice import Notice

WAITING = "Waiting to be sent."
# With the two other lanes that is five connections to the mail server at most.
_RESULT_LANES = 3

# It locks the rows, so a worker that is letting one go sees these deliveries, or is seen.
_WAKE = """
    INSERT INTO destinations AS d (id) SELECT unnest(%(ids)s::text[]) ORDER BY 1
    ON CONFLICT (id) DO UPDATE SET due_at = CASE
        WHEN d.holder IS NULL AND d.failures = 0 THEN least(d.due_at, now()) ELSE d.due_at END
    RETURNING id, problem
"""


class Queueing:
    """One transaction's deliveries."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._rows: list[dict[str, Any]] = []

    def mail(self, notice: Notice, member: Row) -> None:
        # Alerts and sign-in links do not queue behind the morning's results.
        lane = "sign-in" if notice.sealed_link else "alerts"
        if notice.cause == "result":
            lane = f"results-{crc32(notice.account_id.encode()) % _RESULT_LANES}"
        about = {"member_id": member.id, "secret_link": notice.sealed_link}
        self._add(notice, "mail", f"mail/{lane}", member.email, notice.content(), **about)

    def post(self, request: Row, connection: Row) -> None:
        content = {"title": request.routine_name, "hops": request.hops}
        self._add(request, connection.kind, connection.id, connection.name, content)

    async def store(self) -> None:
        if not self._rows:
            return
        ids = list({row["destination_id"] for row in self._rows})
        problems = {row.id: row.problem for row in await self._tx.rows(_WAKE, ids=ids)}
        for row in self._rows:
            message = problems[row["destination_id"]] or WAITING
            self._tx.add(deliveries, **row, status="pending", message=message)

    def _add(
        self, about: Any, kind: str, destination_id: str, to: str, content: Any, **more: Any
    ) -> None:
        row = {"id": new_id("dlv"), "kind": kind, "destination_id": destination_id, "to": to}
        for name in ("account_id", "routine_id", "run_id"):
            row[name] = getattr(about, name)
        traceparent = tracing.mark("notice", about.traceparent, delivery_id=row["id"], kind=kind)
        self._rows.append(row | {"content": content, "traceparent": traceparent} | more)
