"""Sends calls over loopback for a stated time, and counts only right answers.

Every request asks for an order of its own, and is right only if that order comes back.
"""

import asyncio
import itertools
import json
import re
import time
from collections import Counter
from dataclasses import dataclass, field

LENGTH = re.compile(rb"content-length: (\d+)", re.I)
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

    def is_right(self, order, head, body):
        orders = len(re.findall(rb'order_no\\?": ?\\?"%b' % order, body))
        return head[9:12] == b"200" and min(orders, body.count(b"shipped")) >= self.calls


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


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.answer, self.unread = transport, None, b""

    def data_received(self, data):
        self.unread += data
        head, found, body = self.unread.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if found and (len(body) >= int(length[1]) if length else body.endswith(b"0\r\n\r\n")):
            self.unread = b""
            self.answer.set_result((head, body))

    def connection_lost(self, error):
        if self.answer and not self.answer.done():
            self.answer.set_result((b"HTTP/1.1 cut", b""))

    async def call(self, target, tally, due=None):
        order, request = target.request()
        self.answer, began = asyncio.get_running_loop().create_future(), due or time.monotonic()
        self.transport.write(request)
        head, body = await self.answer
        if target.is_right(order, head, body):
            tally.right.append(time.monotonic() - began)
        elif head[9:12] == b"503":
            tally.refused.append(time.monotonic() - began)
        else:
            tally.wrong[
                (head[9:12] + b" " + body[:200]).decode() if not tally.wrong else "more"
            ] += 1


async def _connect(target):
    loop = asyncio.get_running_loop()
    return (await loop.create_connection(Connection, "127.0.0.1", target.port))[1]


def steady(target, connections, seconds):
    """Each connection sends its next request when the last is answered."""

    async def keep_calling(tally, until):
        connection = await _connect(target)
        while time.monotonic() < until and not connection.transport.is_closing():
            await connection.call(target, tally)
        connection.transport.close()

    async def run(tally, began):
        await asyncio.gather(*(keep_calling(tally, began + seconds) for _ in range(connections)))

    return _timed(run, target, seconds)


def at_rate(target, rate, seconds, most_connections=4000):
    """Requests leave on a schedule, whatever happens to earlier ones, and are timed from it."""
    idle, room = [], asyncio.Semaphore(most_connections)

    async def call(tally, due):
        async with room:
            while idle and idle[-1].transport.is_closing():
                idle.pop()
            connection = idle.pop() if idle else await _connect(target)
            await connection.call(target, tally, due)
            idle.append(connection)

    async def run(tally, began):
        async with asyncio.TaskGroup() as calls:
            for position in range(int(rate * seconds)):
                if (early := began + position / rate - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                calls.create_task(call(tally, began + position / rate))
        for connection in idle:
            connection.transport.close()

    return _timed(run, target, seconds)


def _timed(run, target, seconds):
    tally, began = Tally(target.calls), time.monotonic()
    asyncio.run(asyncio.wait_for(run(tally, began), seconds + GIVE_UP_SECONDS))
    tally.seconds = time.monotonic() - began
    return tally
