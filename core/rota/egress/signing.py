"""Signing what Rota posts, by Standard Webhooks."""

from datetime import UTC, datetime

from standardwebhooks import Webhook

from rota.webhooks import standard_key


def signed_headers(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    """For a JSON body. Receivers refuse an old timestamp, so sign each try anew."""
    now = datetime.now(UTC)
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(standard_key(secret)).sign(message_id, now, body.decode()),
    }
