"""What Rota asks of an inbox, whichever protocol it speaks."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from email.message import EmailMessage
from typing import Protocol


class InboxError(Exception):
    """A sentence for the inbox's owner, free of secrets."""

    def __init__(self, message: str, *, lasting: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.lasting = lasting
        """Whether it will go on until a person does something."""
        self.retry_after = retry_after


@dataclass(frozen=True)
class Changes:
    refs: list[str]
    """The new emails, oldest first, each by the inbox's own name for it."""
    cursor: str
    by_date: bool = False
    """Whether the cursor was of no use, so that some of these may have been seen before."""


@dataclass(frozen=True)
class Fetched:
    ref: str
    arrived_at: datetime
    raw: bytes
    whole: bool
    """False if the email is over the size limit. Its attachments may then be missing."""


class Inbox(Protocol):
    """Reads without marking, moving or deleting. Each method may raise InboxError."""

    async def changes(self, cursor: str | None, since: datetime) -> Changes:
        """What came after the cursor or, if it is missing or expired, what came since then."""

    async def latest(self, count: int) -> list[str]:
        """The newest emails, newest first."""

    async def find(self, message_id: str) -> list[str]:
        """The emails with a Message-ID, for when a ref has stopped working."""

    async def fetch(self, ref: str, max_bytes: int) -> Fetched | None:
        """None if the email is gone."""

    async def wait(self, woken: asyncio.Event) -> None:
        """Return once `woken` is set. An inbox that can tell of new mail sets it too."""

    async def address(self) -> str:
        """Its own, or nothing if it does not know it."""

    async def reply(self, ref: str, message: EmailMessage) -> None:
        """Send once. After InboxError or NotSent nothing went; after InDoubt it may have."""

    async def close(self) -> None: ...
