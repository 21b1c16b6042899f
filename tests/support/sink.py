"""An HTTP server that records what it is sent and answers as the test says."""

import json
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rota_cli.embedded.ports import HOST
from tests.support.waiting import eventually


@dataclass
class Request:
    method: str
    path: str  # With its query.
    headers: dict  # By lower-case name.
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: object = b""  # Bytes and text go as they are, anything else as JSON.
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(0)


class Sink:
    """Answers from its script while that lasts, and then with `default`.

    An answer is a `Reply`, or a function from the request to one.
    """

    def __init__(self, default=None):
        self.requests = []
        self.default = default or Reply()
        self._script = deque()
        self._released = threading.Event()
        self._released.set()
        self._server = _Server((HOST, 0), _Handler)
        self._server.sink = self
        self.url = f"http://{HOST}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *answers):
        self._script.extend(answers)

    def hold(self):
        """Record requests, but leave them unanswered until `release`."""
        self._released.clear()

    def release(self):
        self._released.set()

    def received(self, count=1):
        """Wait for that many requests, and return all there are."""
        eventually(lambda: len(self.requests) >= count, f"{count} requests")
        return list(self.requests)

    def answer(self, request):
        self.requests.append(request)
        self._released.wait()
        try:
            answer = self._script.popleft()
        except IndexError:
            answer = self.default
        return answer(request) if callable(answer) else answer


class _Server(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # Callers time out and are killed, on purpose.
            self.close_connection = True

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.sink.answer(Request(self.command, self.path, headers, body))
        if reply is HANG_UP:
            self.close_connection = True
            return
        content, content_type = reply.body, "text/plain; charset=utf-8"
        if not isinstance(content, bytes | str):
            content, content_type = json.dumps(content), "application/json"
        if isinstance(content, str):
            content = content.encode()
        self.send_response(reply.status)
        sent = {"content-type": content_type, "content-length": len(content)}
        sent |= {name.lower(): value for name, value in reply.headers.items()}
        for name, value in sent.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def sink():
    with Sink() as server:
        yield server
