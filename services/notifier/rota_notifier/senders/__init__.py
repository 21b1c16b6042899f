"""The kinds of destination."""

from contextlib import nullcontext
from functools import partial

from rota.service import Service
from rota_notifier.outcomes import LONGEST_REST_SECONDS
from rota_notifier.senders import mail, slack, webhook
from rota_notifier.senders.posting import Poster
from rota_notifier.senders.sender import Send, Sender

__all__ = ["Send", "Sender", "senders"]


def senders(service: Service) -> dict[str, Sender]:
    poster = Poster(service)
    to_slack, to_webhook = partial(slack.send, poster), partial(webhook.send, poster)
    return {
        # The mail server is the operator's own, so it is tried often: every 10 s by default.
        "mail": Sender(lambda: mail.opened(service.db), 1, service.settings.heartbeat_seconds),
        "slack": Sender(lambda: nullcontext(to_slack), 1, LONGEST_REST_SECONDS),
        "webhook": Sender(lambda: nullcontext(to_webhook), 4, LONGEST_REST_SECONDS),
    }
