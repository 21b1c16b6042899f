"""A real IMAP server, Dovecot 2.3, on which every user name has a mailbox."""

import grp
import imaplib
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

import pytest
from imapclient import IMAPClient

from rota_cli.embedded.ports import HOST, free_port, why_taken
from rota_cli.supervisor.children import Children
from tests.support.programs import require, unavailable

PASSWORD = "mailbox-password"


class Dovecot:
    """`more_config` comes last in its configuration, so it can turn on TLS or take IDLE away."""

    name = "dovecot"
    stop_signal = signal.SIGTERM

    def __init__(self, more_config=""):
        self.port = free_port()
        self._more_config = more_config
        self._program = require("dovecot", "dovecot-imapd")
        version = subprocess.check_output([self._program, "--version"], text=True).split()[0]
        if not version.startswith("2.3."):
            unavailable(f"these tests configure Dovecot 2.3, and this is {version}")

    def __enter__(self):
        with ExitStack() as stack:
            self.folder = Path(tempfile.mkdtemp(prefix="rota-dovecot-"))
            stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self._configure()
            stack.enter_context(Children()).start(self)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _configure(self):
        owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        os.chown(self.folder, owner.pw_uid, owner.pw_gid)
        self.folder.chmod(0o755)
        lines = [
            f"base_dir = {self.folder}/run",
            f"state_dir = {self.folder}/run",
            f"log_path = {self.folder}/dovecot.log",
            f"mail_home = {self.folder}/homes/%n",
            "mail_location = maildir:~/Maildir",
            f"mail_uid = {owner.pw_uid}",
            f"mail_gid = {owner.pw_gid}",
            "first_valid_uid = 1",
            f"default_internal_user = {owner.pw_name}",
            f"default_internal_group = {grp.getgrgid(owner.pw_gid).gr_name}",
            f"default_login_user = {owner.pw_name}",
            f"listen = {HOST}",
            "protocols = imap",
            "ssl = no",
            "disable_plaintext_auth = no",
            "auth_failure_delay = 0",
            "mail_fsync = never",
            "mail_max_userip_connections = 0",
            f"passdb {{\n driver = static\n args = password={PASSWORD}\n}}",
            # Only root may chroot. With no penalty socket, a wrong password slows no later login.
            "service anvil {\n chroot =\n unix_listener anvil-auth-penalty {\n mode = 0\n }\n}",
            "service imap-login {\n chroot =",
            f"inet_listener imap {{\n port = {self.port}\n }}\n}}",
            self._more_config,
        ]
        (self.folder / "dovecot.conf").write_text("\n".join(lines) + "\n")

    def spawn(self):
        command = [self._program, "-F", "-c", self.folder / "dovecot.conf"]
        return subprocess.Popen(command, start_new_session=True)

    def is_ready(self, pid):
        return (self.folder / "run/master.pid").exists() and bool(why_taken(self.port))

    def last_words(self):
        return "its output is above"


class Mailbox:
    """A new, empty mailbox."""

    def __init__(self, server):
        self.host, self.port = HOST, server.port
        self.username, self.password = f"user{secrets.token_hex(6)}", PASSWORD

    def connection(self, name="support", **more):
        """The body that creates a connection to it."""
        where = {"host": self.host, "port": self.port, "security": "none"}
        login = {"username": self.username, "password": self.password}
        return {"kind": "imap", "name": name, **where, **login, **more}

    @contextmanager
    def client(self):
        with IMAPClient(self.host, self.port, ssl=False, timeout=30) as client:
            client.login(self.username, self.password)
            yield client

    def deliver(self, *messages, folder="INBOX", arrived=None):
        """Each message is bytes or an `EmailMessage`."""
        when = arrived and imaplib.Time2Internaldate(arrived)
        with self.client() as client:
            name = client._normalise_folder(folder)
            for message in messages:
                # IMAPClient's own append refuses a NUL, which senders do send.
                status, said = client._imap.append(name, None, when, bytes(message))
                assert status == "OK", said


def letter(text="Where is my order?", subject="A question", sender="kim@example.org", **headers):
    """An ordinary email. Underscores in the other headers' names become hyphens."""
    message = EmailMessage()
    usual = {"From": sender, "To": "support@example.com", "Subject": subject}
    usual |= {"Date": formatdate(), "Message-Id": make_msgid(domain="example.org")}
    for name, value in (
        usual | {k.replace("_", "-").title(): v for k, v in headers.items()}
    ).items():
        message[name] = value
    message.set_content(text)
    return message


@pytest.fixture(scope="session")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def mailbox(dovecot):
    return Mailbox(dovecot)
