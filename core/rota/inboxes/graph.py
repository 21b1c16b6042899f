"""An Outlook or Microsoft 365 inbox, read through Microsoft Graph."""

import base64
from contextlib import suppress
from datetime import UTC, datetime
from email.message import EmailMessage
from typing import Any
from urllib.parse import quote

from pydantic import AwareDatetime, Field

from rota.inboxes.inbox import Changes, Fetched, InboxError
from rota.inboxes.rest import Answer, Gone, RestInbox

MESSAGES = "me/mailFolders/inbox/messages"
PAGE = 200
# A delta query with a filter returns no more than this, and does not say when it stops short.
MAX_DELTA = 5000
_SELECT = {"$select": "receivedDateTime"}


class _User(Answer):
    mail: str | None = None
    user_principal_name: str


class _Received(Answer):
    received_date_time: AwareDatetime


class _Message(Answer):
    id: str
    received_date_time: AwareDatetime | None = None
    removed: Any = Field(None, alias="@removed")


class _Page(Answer):
    value: list[_Message]
    next_link: str | None = Field(None, alias="@odata.nextLink")
    delta_link: str | None = Field(None, alias="@odata.deltaLink")


class GraphInbox(RestInbox):
    name = "Microsoft Graph"
    # Without immutable IDs, an email's ID changes when its owner files it.
    read_headers = (("Prefer", f'IdType="ImmutableId", odata.maxpagesize={PAGE}'),)

    async def address(self) -> str:
        user = await self._get(_User, "me")
        return user.mail or user.user_principal_name

    async def changes(self, cursor: str | None, since: datetime) -> Changes:
        if cursor:
            with suppress(Gone):
                added, cursor = await self._pages(cursor)
                if cursor and len(added) < MAX_DELTA:
                    return Changes(_oldest_first(added), cursor)
        after = f"receivedDateTime ge {since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        query = _SELECT | {"$filter": after}
        added, cursor = await self._pages(f"{MESSAGES}/delta", query | {"changeType": "created"})
        if not cursor:
            raise InboxError(f"{self.name} gave no link to the next changes.")
        if len(added) >= MAX_DELTA:
            order = {"$orderby": "receivedDateTime", "$top": PAGE}
            added += (await self._pages(MESSAGES, query | order))[0]
        return Changes(_oldest_first(added), cursor, by_date=True)

    async def latest(self, count: int) -> list[str]:
        query = _SELECT | {"$orderby": "receivedDateTime desc", "$top": count}
        return [message.id for message in (await self._get(_Page, MESSAGES, query)).value]

    async def find(self, message_id: str) -> list[str]:
        literal = message_id.replace("'", "''")
        query = _SELECT | {"$filter": f"internetMessageId eq '<{literal}>'"}
        return [message.id for message in (await self._get(_Page, "me/messages", query)).value]

    async def fetch(self, ref: str, max_bytes: int) -> Fetched | None:
        path = f"me/messages/{quote(ref, safe='')}"
        try:
            arrived_at = (await self._get(_Received, path, _SELECT)).received_date_time
            raw = await self._download(f"{path}/$value")
        except Gone:
            return None
        return Fetched(ref, arrived_at, raw, whole=len(raw) <= max_bytes)

    async def reply(self, ref: str, message: EmailMessage) -> None:
        # Exchange is reported to drop headers of our own unless they start with X-.
        message["X-Rota-Hops"] = message["Rota-Hops"]
        # Not the message's own /reply, which would go to its Reply-To whatever was approved.
        await self._send("me/sendMail", "text/plain", base64.b64encode(message.as_bytes()))

    async def _pages(
        self, path: str, query: dict[str, Any] | None = None
    ) -> tuple[list[_Message], str | None]:
        page = await self._get(_Page, path, query)
        messages = page.value
        while page.next_link:
            page = await self._get(_Page, page.next_link)
            messages += page.value
        return messages, page.delta_link


def _oldest_first(messages: list[_Message]) -> list[str]:
    # An entry with no time is an update to an old email, such as its being read.
    arrivals = {
        m.id: m.received_date_time for m in messages if m.received_date_time and m.removed is None
    }
    return sorted(arrivals, key=arrivals.__getitem__)
