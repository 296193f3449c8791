"""A real HTTP server on loopback that records what it is sent, and answers as a test tells it."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from tests.support.waiting import free_port


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes
    client_port: int

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qs(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    """`body` is bytes, an iterator of bytes to stream, or anything else to send as JSON."""

    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Answer(status=0)


class Backend(ThreadingHTTPServer):
    request_queue_size = 2048

    def __init__(self, port=0, tls=None):
        super().__init__(("127.0.0.1", port or free_port()), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.received = []
        self.routes = {}
        # Set when the test ends. A handler that should hang waits for it.
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def on(self, path, *answers):
        """Each request takes the next answer, and the last one stays. "*" is any other path.

        An answer is an `Answer`, JSON data, or a function from the request to either.
        """
        self.routes[path] = list(answers)

    def transport(self, path="/", *answers, **settings):
        if answers:
            self.on("*" if "{" in path else path, *answers)
        return {"type": "http", "url": self.url + path, **settings}

    def hang(self, request=None):
        self.released.wait(60)
        return {"released": True}

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A gateway that hangs up on a slow answer is no fault of the test's."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.received.append(request)
        routes = self.server.routes
        answers = routes.get(request.path) or routes.get("*") or [{"ok": True}]
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(request) if callable(answer) else answer
        if answer is HANG_UP:
            self.close_connection = True
            return
        with suppress(OSError):
            self._send(answer if isinstance(answer, Answer) else Answer(answer))

    def _send(self, answer):
        body, streamed = answer.body, isinstance(answer.body, Iterator)
        if not streamed and not isinstance(body, bytes):
            body = b"" if body is None else json.dumps(body).encode()
        framing = {"Connection": "close"} if streamed else {"Content-Length": len(body)}
        self.send_response_only(answer.status)
        headers = {"Content-Type": "application/json"} | framing | answer.headers
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        for chunk in () if self.command == "HEAD" else body if streamed else [body]:
            self.wfile.write(chunk)
