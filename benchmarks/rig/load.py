"""Sends calls over loopback for a stated time, and counts only right answers.

Every request asks for an order of its own, and is right only if that order comes back.
"""

import itertools
import json
import re
import selectors
import socket
import time
from collections import Counter
from dataclasses import dataclass, field

LENGTH = re.compile(rb"content-length: (\d+)", re.I)
ORDERS = re.compile(rb'order_no\\?": ?\\?"(A\d+)')
NUMBERS = itertools.count(10**8)
GIVE_UP_SECONDS = 60


@dataclass
class Target:
    """`body` and `headers` may hold ORDER_NO, and the path TOOL_NO, which counts up to `tools`."""

    port: int
    path: str
    body: dict
    headers: dict = field(default_factory=dict)
    calls: int = 1
    tools: int = 1

    def __post_init__(self):
        body = json.dumps(self.body)
        length = len(body.replace("ORDER_NO", f"A{10**8}"))
        headers = {"Host": f"127.0.0.1:{self.port}", "Content-Type": "application/json"}
        headers |= {"Content-Length": length, **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.template = f"POST {self.path} HTTP/1.1\r\n{lines}\r\n{body}".encode()

    def request(self):
        number = next(NUMBERS)
        order = b"A%d" % number
        request = self.template.replace(b"ORDER_NO", order)
        return order, request.replace(b"TOOL_NO", b"%d" % (number % self.tools))

    def is_right(self, order, body):
        return min(ORDERS.findall(body).count(order), body.count(b"shipped")) >= self.calls


@dataclass
class Tally:
    calls_each: int = 1
    seconds: float = 0
    right: list = field(default_factory=list)
    refused: list = field(default_factory=list)
    wrong: Counter = field(default_factory=Counter)

    @property
    def calls(self):
        return len(self.right) * self.calls_each

    @property
    def rate(self):
        return self.calls / self.seconds


def percentile_ms(seconds, share):
    return (
        sorted(seconds)[min(int(len(seconds) * share), len(seconds) - 1)] * 1000 if seconds else 0
    )


class Connection(socket.socket):
    """It carries one request at a time."""

    order = unread = b""
    began = 0


class Load:
    """On bare sockets, since whatever sending costs is taken from what is being measured."""

    def __init__(self, target, seconds):
        self.target, self.tally, self.began = target, Tally(target.calls), time.monotonic()
        self.give_up_at = self.began + seconds + GIVE_UP_SECONDS
        self.sockets, self.idle, self.in_flight = selectors.DefaultSelector(), [], 0

    def send(self, due=None):
        connection = self.idle.pop() if self.idle else self._connect()
        connection.order, request = self.target.request()
        connection.began = due or time.monotonic()
        connection.sendall(request)
        self.in_flight += 1

    def receive(self, seconds):
        """Counts the answers that come within that time."""
        assert time.monotonic() < self.give_up_at, f"{self.in_flight} requests got no answer."
        for ready, _ in self.sockets.select(seconds):
            self._read(ready.fileobj)

    def finish(self):
        while self.in_flight:
            self.receive(1)
        self.tally.seconds = time.monotonic() - self.began
        for connection in self.idle:
            connection.close()
        self.sockets.close()
        return self.tally

    def _connect(self):
        connection = Connection()
        connection.connect(("127.0.0.1", self.target.port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sockets.register(connection, selectors.EVENT_READ)
        return connection

    def _read(self, connection):
        try:
            data = connection.recv(2**16)
        except ConnectionError:
            data = b""
        if not data:
            self._drop(connection)
            return
        connection.unread += data
        head, found, body = connection.unread.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if found and (len(body) >= int(length[1]) if length else body.endswith(b"0\r\n\r\n")):
            self._count(connection, head[9:12], body)
            self.idle.append(connection)

    def _drop(self, connection):
        if connection.order:
            self._count(connection, b"cut", b"")
        else:
            self.idle.remove(connection)
        self.sockets.unregister(connection)
        connection.close()

    def _count(self, connection, status, body):
        tally, seconds = self.tally, time.monotonic() - connection.began
        if status == b"503":
            tally.refused.append(seconds)
        elif status == b"200" and self.target.is_right(connection.order, body):
            tally.right.append(seconds)
        else:
            tally.wrong["more" if tally.wrong else (status + b" " + body[:200]).decode()] += 1
        connection.order = connection.unread = b""
        self.in_flight -= 1


def steady(target, connections, seconds):
    """Each connection sends its next request when the last is answered."""
    load = Load(target, seconds)
    while (left := load.began + seconds - time.monotonic()) > 0:
        for _ in range(connections - load.in_flight):
            load.send()
        load.receive(left)
    return load.finish()


def at_rate(target, rate, seconds, most_connections=4000):
    """Requests leave on a schedule, whatever happens to earlier ones, and are timed from it."""
    load = Load(target, seconds)
    for position in range(int(rate * seconds)):
        due = load.began + position / rate
        while (early := due - time.monotonic()) > 0:
            load.receive(early)
        # A generator that has fallen behind must still collect its answers.
        if not load.idle:
            load.receive(0)
        while load.in_flight >= most_connections:
            load.receive(1)
        load.send(due)
    return load.finish()
