"""IMAPClient on a guarded socket, with bounded answers and an IDLE that needs no thread."""

import imaplib
import re
import socket
import ssl
from contextlib import suppress
from io import BufferedReader
from typing import Any

from imapclient import IMAPClient  # type: ignore[import-untyped]

# What a server may say in one exchange, besides an email that was asked for.
ANSWER_BYTES = 64 * 2**20
_STILL_HERE = re.compile(rb"\* OK [^\[\n][^\n]*\n")


class _Bounded(imaplib.IMAP4):
    """Reads through a buffer of its own, since imaplib's cannot be peeked at."""

    def __init__(self, connected: socket.socket, host: str) -> None:
        self._connected, self._reader = connected, connected.makefile("rb")
        self.room = ANSWER_BYTES
        super().__init__(host)

    @property
    def reader(self) -> BufferedReader:
        if self.sock is not self._connected:  # After STARTTLS. What came before it is dropped.
            self._reader.close()
            self._connected, self._reader = self.sock, self.sock.makefile("rb")
        return self._reader

    def shutdown(self) -> None:
        self._reader.close()
        super().shutdown()

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._connected

    def read(self, size: int) -> bytes:
        self._spend(size)
        return self.reader.read(size)

    def readline(self) -> bytes:
        # imaplib stops at 1 MB, which a search that finds 150,000 emails passes.
        line = self.reader.readline(self.room + 1)
        self._spend(len(line))
        return line

    def _spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise self.abort("the answer is too large")


class Client(IMAPClient):  # type: ignore[misc]
    _imap: Any

    def __init__(self, connected: socket.socket, host: str, timeout: float) -> None:
        self._connected = connected
        super().__init__(host, ssl=False, timeout=timeout)
        # Its debug log holds access tokens and whole emails.
        self._imap.debug = 0
        self.normalise_times = False

    def _create_IMAP4(self) -> _Bounded:
        return _Bounded(self._connected, self.host)

    def expect(self, email_bytes: int = 0) -> None:
        """Start an exchange."""
        self._imap.room = ANSWER_BYTES + email_bytes

    def sign_in(self, username: str, password: str) -> None:
        if self.has_capability("AUTH=PLAIN"):  # Unlike LOGIN, it carries any character.
            self.plain_login(username, password)
        elif (username + password).isascii() and (username + password).isprintable():
            self.login(self._imap._quote(username), password)
        else:
            raise self.Error("this server takes only ASCII in a user name and password")

    def sign_in_with_token(self, username: str, token: str) -> None:
        # A refusal comes as a second challenge, which wants an empty answer.
        answers = iter([f"user={username}\x01auth=Bearer {token}\x01\x01"])
        self._imap.authenticate("XOAUTH2", lambda _: next(answers, ""))

    def examine(self, folder: str) -> dict[bytes, Any]:
        state: dict[bytes, Any] = self.select_folder(folder, readonly=True)
        self._imap.untagged_responses.pop("EXISTS", None)
        return state

    def begin_idle(self) -> bool:
        """Start to idle, and say whether there is already news that the socket will not show."""
        self._idle_tag = self._imap._command("IDLE")
        while self._imap._get_response() is not None:
            if self._imap.tagged_commands[self._idle_tag]:
                raise self.Error("IDLE was refused")
        # News that came in one packet with the go-ahead is in the reader's buffer by now.
        return "EXISTS" in self._imap.untagged_responses or self.has_news(if_silent=False)

    def has_news(self, *, if_silent: bool) -> bool:
        """Whether the server has said more than "still here". It never blocks.

        Dovecot says that to all the connections from one address at the same moment. A socket
        that is readable and silent has been closed.
        """
        self.socket().setblocking(False)
        try:
            if alive := _STILL_HERE.match(said := self._imap.reader.peek(1)):
                self._imap.reader.read(alive.end())
                return len(said) > alive.end()
            return bool(said) or if_silent
        except OSError as error:
            return not isinstance(error, ssl.SSLWantReadError)
        finally:
            self._set_read_timeout()

    def end_idle(self) -> None:
        self._imap.send(b"DONE\r\n")
        self._imap._command_complete("IDLE", self._idle_tag)

    def hang_up(self) -> None:
        """Close at once, which also frees a thread that is blocked on the socket."""
        with suppress(OSError):
            socket.socket.shutdown(self.socket(), socket.SHUT_RDWR)
        with suppress(OSError):
            self.shutdown()
