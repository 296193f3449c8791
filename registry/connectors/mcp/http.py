"""Sends the official client's HTTP through `registry.outbound`, so that all of its rules hold."""

import asyncio
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from reach_core.jsontext import dumps
from registry.auth import Strategy
from registry.connectors.errors import ConnectorError, Lost
from registry.connectors.mcp import numbers
from registry.connectors.mcp.exchanges import Exchange, current_exchange
from registry.connectors.mcp.settings import McpConnection
from registry.outbound import HttpClient, Response

# For a cancellation or the end of a session, which belong to no call and its deadline.
ASIDE_SECONDS = 2
HEADERS_OUT = re.compile(r"accept|content-type|last-event-id|mcp-.*")
HEADERS_IN = ("content-type", "mcp-session-id")
EVENT_DATA = re.compile(rb"(?m)^(data: ?)([^\r\n]+)")

# No limit of its own: each backend's max_concurrency bounds the calls.
_threads = ThreadPoolExecutor(sys.maxsize, "mcp")


@asynccontextmanager
async def http_streams(settings: McpConnection, auth: Strategy) -> AsyncIterator[Any]:
    assert settings.url
    with closing(HttpClient(auth, settings.tls, settings.max_reply_bytes)) as outbound:
        transport = _Outbound(outbound, settings.headers)
        async with (
            httpx2.AsyncClient(transport=transport, trust_env=False) as http,
            streamable_http_client(
                settings.url,
                http_client=http,
                max_sse_event_size=None,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams


class _Outbound(httpx2.AsyncBaseTransport):
    def __init__(self, client: HttpClient, headers: dict[str, str]) -> None:
        self._client, self._headers = client, headers

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # The stream of a server's own notices would hold a thread, and none of them is wanted.
        if request.method == "GET" and "last-event-id" not in request.headers:
            return httpx2.Response(405)
        body = await request.aread()
        is_cancellation = b'"method":"notifications/cancelled"' in body[:64]
        is_aside = is_cancellation or request.method == "DELETE"
        exchange = Exchange(time.time() + ASIDE_SECONDS) if is_aside else current_exchange.get()
        answer = _Answer(exchange)
        _threads.submit(answer.fill, lambda: self._relayed(request, body, exchange))
        # Not waited for, since the client sends nothing else until a notification is answered.
        return httpx2.Response(202) if is_cancellation else await answer.response()

    def _relayed(self, request: httpx2.Request, body: bytes, exchange: Exchange) -> Iterator[Any]:
        """The status with the headers, and then the pieces of the body."""
        own = {name: text for name, text in request.headers.items() if HEADERS_OUT.fullmatch(name)}
        exchange.mark_sent()
        exchange.failure = None
        with self._client.request(
            request.method,
            str(request.url),
            headers={**self._headers, **exchange.headers, **own},
            body=numbers.for_wire(body) or None,
            deadline=exchange.deadline,
        ) as response:
            headers = {
                name: response.headers[name] for name in response.headers.keys() & HEADERS_IN
            }
            try:
                response.raise_for_status()
            except ConnectorError as refusal:
                exchange.failure = refusal
                yield from [(response.status, headers), dumps(refusal.details)]
                return
            exchange.accepted = True
            yield response.status, headers
            yield from _pieces(response)


class _Answer(httpx2.AsyncByteStream):
    """Filled by a thread, and read on the loop."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._loop = asyncio.get_running_loop()
        self._pieces: asyncio.Queue[Any] = asyncio.Queue()
        self._is_unwanted = False

    def fill(self, relayed: Callable[[], Iterator[Any]]) -> None:
        last: ConnectorError | None = Lost("The connection to the backend was lost.")
        try:
            for piece in relayed():
                if self._is_unwanted:
                    return
                self._loop.call_soon_threadsafe(self._pieces.put_nowait, piece)
            last = None
        except ConnectorError as failure:
            last = failure
        finally:
            self._loop.call_soon_threadsafe(self._pieces.put_nowait, last)

    async def response(self) -> httpx2.Response:
        status, headers = await self._next()
        return httpx2.Response(status, headers=headers, stream=self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (piece := await self._next()) is not None:
            yield piece

    async def aclose(self) -> None:
        self._is_unwanted = True

    async def _next(self) -> Any:
        piece = await self._pieces.get()
        if isinstance(piece, ConnectorError):
            self._exchange.failure = piece
            raise httpx2.NetworkError(piece.message)
        return piece


def _pieces(response: Response) -> Iterator[bytes]:
    if response.media_type != "text/event-stream":
        yield numbers.from_wire(response.read())
        return
    unfinished = bytearray()
    for chunk in response.chunks():
        lines, ending, rest = chunk.rpartition(b"\n")
        if ending:
            whole = bytes(unfinished) + lines + ending
            yield EVENT_DATA.sub(lambda found: found[1] + numbers.from_wire(found[2]), whole)
            unfinished.clear()
        unfinished += rest
