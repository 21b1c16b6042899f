"""An inbox read through the Gmail API."""

import base64
import json
from contextlib import suppress
from datetime import UTC, datetime
from email.message import EmailMessage
from typing import Any
from urllib.parse import quote

from rota.inboxes.headers import from_base64
from rota.inboxes.inbox import Changes, Fetched
from rota.inboxes.rest import Answer, Gone, RestInbox

PAGE = 500
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class _Profile(Answer):
    email_address: str
    history_id: str


class _Message(Answer):
    id: str
    thread_id: str = ""


class _Raw(_Message):
    raw: bytes
    internal_date: int
    label_ids: tuple[str, ...] = ()


class _Added(Answer):
    message: _Message
    label_ids: tuple[str, ...] = ()


class _Record(Answer):
    messages_added: tuple[_Added, ...] = ()
    labels_added: tuple[_Added, ...] = ()


class _History(Answer):
    history: tuple[_Record, ...] = ()
    history_id: str
    next_page_token: str | None = None


class _Messages(Answer):
    messages: tuple[_Message, ...] = ()
    next_page_token: str | None = None


class GmailInbox(RestInbox):
    name = "Gmail"

    async def address(self) -> str:
        return (await self._get(_Profile, "profile")).email_address

    async def changes(self, cursor: str | None, since: datetime) -> Changes:
        if cursor:
            with suppress(Gone):
                return await self._history(cursor)
        # The cursor is taken first, so that mail arriving during the listing is after it.
        cursor = (await self._get(_Profile, "profile")).history_id
        newest_first = await self._list({"q": f"after:{int(since.timestamp()) - 1}"})
        return Changes(newest_first[::-1], cursor, by_date=True)

    async def latest(self, count: int) -> list[str]:
        page = await self._get(_Messages, "messages", {"labelIds": "INBOX", "maxResults": count})
        return [message.id for message in page.messages]

    async def find(self, message_id: str) -> list[str]:
        return await self._list({"q": f"rfc822msgid:{message_id}"})

    async def fetch(self, ref: str, max_bytes: int) -> Fetched | None:
        try:
            message = await self._get(_Raw, f"messages/{quote(ref, safe='')}", {"format": "raw"})
        except Gone:
            return None
        labels = set(message.label_ids)
        # Mail that was archived since did arrive. Mail that the owner wrote or threw out did not.
        if "INBOX" not in labels and labels & {"DRAFT", "SENT", "SPAM", "TRASH"}:
            return None
        raw = from_base64(message.raw.translate(_URL_SAFE))
        arrived_at = datetime.fromtimestamp(message.internal_date / 1000, UTC)
        return Fetched(ref, arrived_at, raw, whole=len(raw) <= max_bytes)

    async def reply(self, ref: str, message: EmailMessage) -> None:
        body = {"raw": base64.urlsafe_b64encode(message.as_bytes()).decode()}
        with suppress(Gone):
            path = f"messages/{quote(ref, safe='')}"
            body["threadId"] = (await self._get(_Message, path, {"format": "minimal"})).thread_id
        await self._send("messages/send", "application/json", json.dumps(body).encode())

    async def _history(self, cursor: str) -> Changes:
        query: dict[str, Any] = {
            "startHistoryId": cursor,
            # Mail that is taken out of spam is labelled, not added.
            "historyTypes": ["messageAdded", "labelAdded"],
            "labelId": "INBOX",
            "maxResults": PAGE,
        }
        refs: list[str] = []
        while True:
            page = await self._get(_History, "history", query)
            for record in page.history:
                moved_in = [each for each in record.labels_added if "INBOX" in each.label_ids]
                refs += [each.message.id for each in (*record.messages_added, *moved_in)]
            if not page.next_page_token:
                # Every page names the mailbox's newest ID, which is a cursor only after the last.
                return Changes(list(dict.fromkeys(refs)), page.history_id)
            query["pageToken"] = page.next_page_token

    async def _list(self, search: dict[str, str]) -> list[str]:
        query = {"labelIds": "INBOX", "maxResults": PAGE, **search}
        refs: list[str] = []
        while True:
            page = await self._get(_Messages, "messages", query)
            refs += [message.id for message in page.messages]
            if not page.next_page_token:
                return list(dict.fromkeys(refs))
            query["pageToken"] = page.next_page_token
