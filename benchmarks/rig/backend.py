"""An order service that costs almost nothing, so that the gateways are what is measured.

/orders/N answers at once, /slow/N after five seconds, and /sized/BYTES with about that much.
"""

import asyncio
import json
import re
import sys
from functools import lru_cache

SLOW_SECONDS = 5
LENGTH = re.compile(rb"content-length: (\d+)", re.I)
ORDER = (
    b'{"order_no":"%b","status":"shipped","customer":{"name":"Sample customer",'
    b'"phone":"(202) 555-0147"},"items":[{"sku":"SKU-1","qty":2,"cost":12.5}],'
    b'"total":98,"currency":"USD"}'
)


@lru_cache
def sized(size):
    rows = [json.loads(ORDER % (b"A%d" % n)) for n in range(size // len(ORDER) + 1)]
    return json.dumps(rows, separators=(",", ":")).encode()


class Orders(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.unread = transport, b""

    def data_received(self, data):
        self.unread += data
        head, found, body = self.unread.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if not found or (length and len(body) < int(length[1])):
            return
        self.unread = b""
        _, route, name = (head.split(b" ", 2)[1].partition(b"?")[0] + b"//").split(b"/")[:3]
        if route == b"slow":
            asyncio.get_running_loop().call_later(SLOW_SECONDS, self.answer, ORDER % name)
        else:
            self.answer(sized(int(name)) if route == b"sized" else ORDER % name)

    def answer(self, body):
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
        self.transport.write(head % len(body) + body)


async def serve(port):
    server = await asyncio.get_running_loop().create_server(Orders, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
