"""An SMTP server that keeps what it is sent."""

import email
import email.policy
from dataclasses import dataclass
from email.message import EmailMessage

import pytest
from aiosmtpd.controller import Controller

from rota_cli.embedded.ports import HOST, free_port
from tests.support.waiting import eventually


@dataclass
class Mail:
    sender: str
    recipients: list
    raw: bytes
    message: EmailMessage

    @property
    def subject(self):
        return str(self.message["Subject"])

    @property
    def text(self):
        return self._part("plain")

    @property
    def html(self):
        return self._part("html")

    def _part(self, subtype):
        part = self.message.get_body([subtype])
        return part.get_content() if part else ""


class SmtpServer:
    """`stop` and `start` make an outage. `options` go to aiosmtpd, for TLS and passwords."""

    def __init__(self, **options):
        self.mails = []
        self.refusals = []  # Answers such as "451 Try later", given before any more mail is kept.
        self.port = free_port()
        self.url = f"smtp://{HOST}:{self.port}"
        self._options = {"server_hostname": "mail.test", "ready_timeout": 30, **options}
        self._controller = None

    def start(self):
        self._controller = Controller(self, HOST, self.port, **self._options)
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def find(self, words="", to=None):
        return [
            mail
            for mail in self.mails
            if words in f"{mail.subject}\n{mail.text}" and (to is None or to in mail.recipients)
        ]

    def received(self, words="", to=None):
        """Wait for a mail with those words in its subject or text, and return the first."""
        return eventually(lambda: self.find(words, to), f"a mail about {words!r}")[0]

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop(0)
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append(Mail(envelope.mail_from, envelope.rcpt_tos, envelope.content, message))
        return "250 Kept"


@pytest.fixture
def smtp():
    with SmtpServer() as server:
        yield server
