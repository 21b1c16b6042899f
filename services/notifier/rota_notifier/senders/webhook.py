"""A result as a webhook, signed by Standard Webhooks with the delivery's ID as the message ID."""

from functools import partial

from pydantic_core import to_json

from rota import tracing
from rota.connections import WebhookConnection
from rota.db import Row
from rota.egress.signing import signed_headers
from rota_notifier.outcomes import Outcome
from rota_notifier.senders.posting import Poster

# Any other answer may come from a receiver that is being deployed or set up.
_FINAL = (410,)


async def send(poster: Poster, delivery: Row) -> Outcome:
    data = {
        "account_id": delivery.account_id,
        "routine_id": delivery.routine_id,
        "routine_name": delivery.content["title"],
        "run_id": delivery.run_id,
        "trigger_ids": delivery.trigger_ids,
        "planned_at": delivery.planned_at,
        "manual": delivery.run_kind == "manual",
        "result": delivery.result,
        "message": delivery.run_message,
        "url": f"{poster.public_url}/runs/{delivery.run_id}",
    }
    body = to_json(
        {"type": "rota.run.result.v1", "timestamp": delivery.run_finished_at, "data": data}
    )
    return await poster.post(delivery, body, final=_FINAL, sign=partial(_signed, delivery, body))


def _signed(delivery: Row, body: bytes, connection: WebhookConnection) -> dict[str, str]:
    headers = signed_headers(connection.secret, delivery.id, body)
    if traceparent := tracing.current() or delivery.traceparent:
        headers["traceparent"] = traceparent
    return headers
