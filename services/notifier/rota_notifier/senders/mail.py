"""A notice as a mail. One connection serves a whole turn."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from rota import smtp
from rota.db import Database, Row
from rota.tools import CredentialRefused, InDoubt
from rota_notifier import letters
from rota_notifier.outcomes import Outcome
from rota_notifier.senders.sender import RESULT_IS_GONE, Send

_LINK_LASTS = timedelta(minutes=15)
# Providers lock an account that keeps giving a wrong password.
_BAD_LOGIN_SECONDS = 60


@asynccontextmanager
async def opened(db: Database) -> AsyncIterator[Send]:
    session: smtp.Session | None = None

    async def send(delivery: Row) -> Outcome:
        nonlocal session
        if needless := _needless(delivery):
            return needless
        if not db.settings.smtp_url:
            return Outcome("down", "ROTA_SMTP_URL is not set.")
        try:
            smtp.address(db.settings.mail_from)
        except smtp.Refused as error:
            return Outcome("down", f"ROTA_MAIL_FROM: {error}")
        link = db.secrets.open(delivery.secret_link) if delivery.secret_link else None
        try:
            letter = await asyncio.to_thread(letters.compose, db.settings, delivery, link)
            session = session or await held.enter_async_context(smtp.connect(db.settings.smtp_url))
            await session.send(letter)
        except smtp.Refused as error:
            return Outcome("failed", str(error))
        except smtp.Deferred as error:
            return Outcome("deferred", _sentence(error))
        except smtp.Unreachable as error:
            return Outcome("down", _sentence(error))
        except CredentialRefused:
            message = "The mail server refused the login in ROTA_SMTP_URL."
            return Outcome("down", message, _BAD_LOGIN_SECONDS)
        except InDoubt as error:  # Sent again, with the same Message-ID.
            return Outcome("faulted", str(error))
        return Outcome("delivered", "The mail server took it.")

    async with AsyncExitStack() as held:
        yield send


def _needless(delivery: Row) -> Outcome | None:
    if delivery.removed_at:
        return Outcome("failed", "The member was removed before it was sent.")
    if delivery.secret_link and delivery.age > _LINK_LASTS:
        return Outcome("failed", "The link expired before it was sent.")
    if delivery.content["cause"] == "result" and delivery.result is None:
        return RESULT_IS_GONE
    return None


def _sentence(error: Exception) -> str:
    return str(error).rstrip(".") + "."
