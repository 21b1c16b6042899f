"""Answering an email from the inbox that it came to."""

import re
from typing import Any

from rota import smtp
from rota.db import Database
from rota.egress import Egress
from rota.inboxes import opening
from rota.inboxes.inbox import InboxError
from rota.tools import NotSent


async def reply(
    db: Database, egress: Egress, origin: dict[str, Any], body: str, *, hops: int, seed: str
) -> str:
    """Send once, to the email's From address, and return that. `hops` is the header's value."""
    subject = origin["subject"]
    try:
        connection = await opening.stored(db, origin["connection_id"])
        async with opening.opened(db, egress, connection) as inbox:
            own = opening.config_of(db, connection).address or await inbox.address()
            if not (sender := own or origin.get("to")):
                raise InboxError(f'Give "{connection.name}" an address for replies to come from.')
            message = smtp.compose(
                sender=sender,
                to=origin["from"],
                subject=subject if re.match("(?i)re:", subject) else f"Re: {subject}",
                text=body,
                seed=seed,
                hops=hops,
                headers={"Auto-Submitted": "auto-replied", **_thread(origin)},
            )
            await inbox.reply(origin["ref"], message)
    except InboxError as error:
        raise NotSent(str(error)) from None
    return str(origin["from"])


def _thread(origin: dict[str, Any]) -> dict[str, str]:
    if not origin["message_id"]:
        return {}
    ids = [f"<{each}>" for each in (*origin["thread"], origin["message_id"])]
    return {"In-Reply-To": ids[-1], "References": " ".join(ids)}
