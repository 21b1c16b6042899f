"""The built-in tools for email."""

import json
from typing import Annotated, Any

from pydantic import Field

from rota import days, smtp
from rota.db import Transaction
from rota.inboxes.inbox import InboxError
from rota.names import Config
from rota.tools import Answer
from rota.tools.documents import Unreadable, text_of
from rota.tools.importing import imported
from rota.tools.results import shortened
from rota_runner.agents.attempt import Attempt
from rota_runner.agents.usable import Arguments, BuiltIn

_Body = Annotated[str, Field(pattern=r"\S", max_length=200_000, description="Plain text")]
_Which = Annotated[int | None, Field(description="The input's number, if there are several")]
_COUNT = """
    INSERT INTO emails_sent AS sent (account_id, day, count)
    SELECT %(account_id)s, %(today)s, 1 WHERE %(most)s > 0
    ON CONFLICT (account_id) DO UPDATE
    SET count = CASE WHEN sent.day = excluded.day THEN sent.count + 1 ELSE 1 END, day = excluded.day
    WHERE sent.day <> excluded.day OR sent.count < %(most)s
"""


def emails_of(attempt: Attempt) -> dict[str, Any]:
    """By trigger ID."""
    inputs = attempt.inputs if attempt.start_kind == "email" else {}
    read = {trigger_id: json.loads(text) for trigger_id, text in inputs.items()}
    return {key: each for key, each in read.items() if isinstance(each, dict) and "from" in each}


class _Sending(BuiltIn):
    usual_effect = "write"

    async def reserve(self, tx: Transaction) -> str | None:
        run = self.attempt.run
        most, today = run.limits.emails_per_day, await days.today(tx, run.account_id)
        if await tx.execute(_COUNT, account_id=run.account_id, today=today, most=most):
            return None
        return f"It was not sent: the account's agents may send {most} emails a day."

    def seed(self, key: str) -> str:
        """A mail that a person asks to have sent again keeps its Message-ID."""
        return f"{self.attempt.run.id} {key}"


class _OnEmail(BuiltIn):
    def fault(self, arguments: Arguments) -> str | None:
        if fault := super().fault(arguments):
            return fault
        count, number = len(emails_of(self.attempt)), arguments.get("email")
        if (number is None and count == 1) or number in range(1, count + 1):
            return None
        return f"Say which email, with `email` from 1 to {count}."

    def email(self, arguments: Arguments) -> tuple[str, dict[str, Any]]:
        return list(emails_of(self.attempt).items())[(arguments.get("email") or 1) - 1]

    async def origin(self, arguments: Arguments) -> Any:
        """Where the email is in its inbox."""
        query = "SELECT origin FROM bodies WHERE trigger_id = %(id)s"
        body = await self.attempt.service.db.row(query, id=self.email(arguments)[0])
        return body.origin if body else None


class SendEmail(_Sending):
    """Send an email to one address."""

    class Shape(Config):
        to: str
        subject: str
        body: _Body

    name, shape = "send_email", Shape

    def fault(self, arguments: Arguments) -> str | None:
        if fault := super().fault(arguments):
            return fault
        try:
            smtp.address(arguments["to"])
        except smtp.Refused as refusal:
            return str(refusal)
        return None

    def judged(self, arguments: Arguments) -> Arguments:
        # So that a condition on `to` cannot be met by the display name.
        return arguments | {"to": smtp.address(arguments["to"]).addr_spec}

    def purpose(self, arguments: Arguments) -> str:
        return f"send an email to {self.judged(arguments)['to']}"

    async def call(self, arguments: Arguments, key: str) -> Answer:
        settings = self.attempt.service.settings
        message = smtp.compose(
            sender=settings.mail_from,
            to=arguments["to"],
            subject=arguments["subject"],
            text=arguments["body"],
            seed=self.seed(key),
            hops=self.attempt.hops,
        )
        try:
            await smtp.send(settings.smtp_url or "", message)
        except smtp.Refused as refusal:
            return Answer(str(refusal), failed=True)
        return Answer(f"Sent to {self.judged(arguments)['to']}.")


class ReplyEmail(_Sending, _OnEmail):
    """Reply to the sender of the email that started this run, in its thread."""

    class Shape(Config):
        body: _Body
        email: _Which = None

    name, shape = "reply_email", Shape

    def judged(self, arguments: Arguments) -> Arguments:
        return arguments | {"to": self.email(arguments)[1]["from"]}

    def purpose(self, arguments: Arguments) -> str:
        email = self.email(arguments)[1]
        return f'reply to {email["from"]} about "{email.get("subject", "")}"'

    async def call(self, arguments: Arguments, key: str) -> Answer:
        if (origin := await self.origin(arguments)) is None:
            return Answer("This input came from no inbox, so it cannot be answered.", failed=True)
        service, replies = self.attempt.service, await imported("rota.inboxes.replies")
        marks = {"hops": self.attempt.hops, "seed": self.seed(key)}
        to = await replies.reply(service.db, service.egress, origin, arguments["body"], **marks)
        return Answer(f"Replied to {to}.")


class ReadAttachment(_OnEmail):
    """Read a text or PDF attachment of the email that started this run."""

    class Shape(Config):
        name: str
        email: _Which = None

    name, shape, reads_outside = "read_attachment", Shape, True

    async def call(self, arguments: Arguments, key: str) -> Answer:
        if (origin := await self.origin(arguments)) is None:
            return Answer("This input came from no inbox, so it has no files.", failed=True)
        service, lookup = self.attempt.service, await imported("rota.inboxes.lookup")
        try:
            found = await lookup.attachment(service.db, service.egress, origin, arguments["name"])
            return Answer(shortened(await text_of(*found)))
        except (InboxError, Unreadable) as error:
            return Answer(str(error), failed=True)
