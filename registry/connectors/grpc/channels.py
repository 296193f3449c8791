"""Calls in bytes, over a channel that is known to be connected before anything is sent."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import grpc
from grpc import ChannelConnectivity as State

from registry.addresses import resolve
from registry.connectors.background import Sending
from registry.connectors.base import CONNECT_SECONDS
from registry.connectors.errors import Unreachable
from registry.connectors.grpc.descriptors import Types
from registry.connectors.grpc.settings import GrpcConnection, Target

TYPES_SECONDS = 60
# A channel is opened for all calls. Each stops waiting for it at its own deadline.
LOOK_UP_SECONDS = 30
WITH_TLS = " If it has no TLS, write its target as grpc://HOST:PORT. If it has, check tls.ca."


@dataclass
class Channel:
    inner: grpc.aio.Channel
    _types: dict[str, Types] = field(default_factory=dict)
    _types_until: float = 0

    @property
    def types(self) -> dict[str, Types]:
        """What reflection told, by symbol. Behind a proxy, a server changes on the same channel."""
        if time.time() > self._types_until:
            self._types, self._types_until = {}, time.time() + TYPES_SECONDS
        return self._types

    @property
    def is_usable(self) -> bool:
        return self.inner.get_state() == State.READY


class Exchange(Sending):
    """One request and the messages that answer it. On the wire, every method is of this form."""

    def __init__(self, path: str, request: bytes, deadline: float) -> None:
        super().__init__(deadline)
        self.path, self.request = path, request
        self.most_messages = 1
        # A read can be left once it has given enough. A write is heard to its end.
        self.may_hang_up = False
        self.messages: list[bytes] = []
        self.more = False

    async def carry_out(self, channel: Channel, metadata: dict[str, str], most_bytes: int) -> None:
        self.mark_sent()
        seconds = self.deadline - time.time()
        method: grpc.aio.UnaryStreamMultiCallable[bytes, bytes]
        method = channel.inner.unary_stream(f"/{self.path}")
        call = method(self.request, timeout=seconds, metadata=tuple(metadata.items()))
        try:
            async for message in call:
                most_bytes -= len(message)
                self.more |= len(self.messages) == self.most_messages or most_bytes < 0
                if not self.more:
                    self.messages.append(message)
                elif self.may_hang_up:
                    return
        finally:
            call.cancel()


@asynccontextmanager
async def open_channel(settings: GrpcConnection) -> AsyncIterator[Channel]:
    target = Target.read(settings.target)
    addresses = await asyncio.to_thread(resolve, target.host, time.time() + LOOK_UP_SECONDS)
    for position, address in enumerate(addresses):
        async with _channel(settings, target, address) as inner:
            if await _connects(inner, CONNECT_SECONDS / min(len(addresses) - position, 2)):
                yield Channel(inner)
                return
    advice = WITH_TLS if settings.is_encrypted else ""
    raise Unreachable(f"The backend did not accept a connection.{advice}")


def _channel(settings: GrpcConnection, target: Target, address: str) -> grpc.aio.Channel:
    # The address that was checked, and not the name, which gRPC would look up again.
    checked = (
        f"ipv6:[{address}]:{target.port}" if ":" in address else f"ipv4:{address}:{target.port}"
    )
    options = [
        ("grpc.default_authority", target.authority),
        ("grpc.max_receive_message_length", settings.max_reply_bytes),
        ("grpc.primary_user_agent", "agent-reach"),
        ("grpc.enable_http_proxy", 0),
        # Notices a peer that has gone silent. Servers refuse more frequent pings.
        ("grpc.keepalive_time_ms", 300_000),
        # A new channel tries at once, without the back-off that an earlier one has built up.
        ("grpc.use_local_subchannel_pool", 1),
    ]
    if not settings.is_encrypted:
        return grpc.aio.insecure_channel(checked, options)
    ca = key = certificate = None
    if tls := settings.tls:
        ca = tls.ca.encode() if tls.ca else None
        if tls.certificate:
            key, certificate = tls.secret("key").encode(), tls.certificate.encode()
    credentials = grpc.ssl_channel_credentials(ca, key, certificate)
    return grpc.aio.secure_channel(checked, credentials, options)


async def _connects(channel: grpc.aio.Channel, seconds: float) -> bool:
    state = channel.get_state(try_to_connect=True)
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while state in (State.IDLE, State.CONNECTING):
                await channel.wait_for_state_change(state)
                state = channel.get_state(try_to_connect=True)
    return state == State.READY
