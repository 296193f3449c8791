import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import grpc

from reach_core.specs import Invalid
from registry.auth import Proof
from registry.auth.tls import tls_context
from registry.connectors import background, errors
from registry.connectors.base import Connector, Reply, Request, Traits
from registry.connectors.grpc import messages, schemas, statuses
from registry.connectors.grpc.channels import Channel, Exchange, open_channel
from registry.connectors.grpc.descriptors import DescriptorSet, Types, read_descriptor_set
from registry.connectors.grpc.reflection import Reflection
from registry.connectors.grpc.settings import GrpcConnection, GrpcOperation

HEALTH_CHECK = "grpc.health.v1.Health/Check"
SERVING = b"\x08\x01"
NOT_IN_METADATA = re.compile(r"[^ -~]")


class GrpcConnector(Connector[GrpcConnection, GrpcOperation]):
    connection_spec = GrpcConnection
    operation_spec = GrpcOperation

    @classmethod
    def validate(cls, operation: GrpcOperation) -> Traits:
        if not operation.descriptor_set:
            return Traits()
        try:
            service = operation.method.partition("/")[0]
            types = read_descriptor_set(operation.descriptor_set).types_of(service)
            takes = types.method(operation.method).input_type
        except errors.Misconfigured as fault:
            raise Invalid.at(("method",), fault.message) from None
        return Traits(input_schema=schemas.input_schema(takes, types.comments))

    def connect(self) -> None:
        if self.connection.tls:
            # Only for its error: gRPC does not say what is wrong with PEM that it cannot read.
            tls_context(self.connection.tls)
        self._channel = background.KeptLink(partial(open_channel, self.connection))

    def execute(self, operation: GrpcOperation, request: Request) -> Reply:
        types_of = partial(self._types_of, deadline=request.deadline)
        types = types_of(operation.method.partition("/")[0])
        method, pool = types.method(operation.method), _PoolForAny(types, types_of)
        encoded = messages.encoded(request.arguments, method.input_type, pool)
        exchange = Exchange(operation.method, encoded, request.deadline)
        if method.server_streaming:
            exchange.most_messages = min(operation.max_messages, request.max_rows or 2**31)
            exchange.may_hang_up = request.read_only
        self._send(exchange, request.headers, request.read_only)
        data = messages.decoded(exchange.messages, method.output_type, pool)
        if method.server_streaming:
            return Reply(data, more=exchange.more)
        if not data or exchange.more:
            raise errors.Unreadable("The backend did not answer with exactly one message.")
        return Reply(data[0])

    def close(self) -> None:
        self._channel.close()

    def probe(self, deadline: float) -> str:
        try:
            if self._ask(HEALTH_CHECK, b"", deadline) != SERVING:
                raise errors.Failed("The server's health check says that it is not serving.")
            health = "Its health check says that it is serving."
        except errors.ConnectorError as failure:
            if failure.status not in (404, 501):
                raise
            health = "It has no health check."
        return f"The server offers {', '.join(self.descriptors(deadline).services)}. {health}"

    def descriptors(self, deadline: float) -> DescriptorSet | Reflection:
        if encoded := self.connection.descriptor_set:
            return read_descriptor_set(encoded)
        return Reflection(partial(self._ask, deadline=deadline))

    def _types_of(self, symbol: str, deadline: float) -> Types:
        known = {} if self.connection.descriptor_set else self._connected(deadline).types
        if symbol not in known:
            known[symbol] = self.descriptors(deadline).types_of(symbol)
        return known[symbol]

    def _connected(self, deadline: float) -> Channel:
        async def connect() -> Channel:
            async with self._channel.use() as channel:
                return channel

        return background.Sending(deadline).wait_for(connect())

    def _ask(self, path: str, request: bytes, deadline: float) -> bytes:
        exchange = Exchange(path, request, deadline)
        self._send(exchange, {}, read_only=True)
        return b"".join(exchange.messages)

    def _send(self, exchange: Exchange, headers: Mapping[str, str], read_only: bool) -> None:
        proof = self.auth.proof(exchange.deadline)
        try:
            self._send_with(proof, exchange, headers, read_only)
        except errors.Rejected as refusal:
            if refusal.status != 401 or exchange.messages or not self.auth.refused(proof):
                raise
            self._send_with(self.auth.proof(exchange.deadline), exchange, headers, read_only)

    def _send_with(
        self, proof: Proof, exchange: Exchange, headers: Mapping[str, str], read_only: bool
    ) -> None:
        metadata = _metadata({**self.connection.metadata, **headers, **proof.headers})
        try:
            exchange.wait_for(self._carry_out(exchange, metadata))
        except grpc.aio.AioRpcError as ended:
            said, begun = ended.details() or "", bool(exchange.messages)
            raise statuses.failure(ended.code(), said, read_only=read_only, begun=begun) from None

    async def _carry_out(self, exchange: Exchange, metadata: dict[str, str]) -> None:
        async with self._channel.use() as channel:
            await exchange.carry_out(channel, metadata, self.connection.max_reply_bytes)


class _PoolForAny:
    """An Any may hold a type that its service's files never import."""

    def __init__(self, types: Types, types_of: Callable[[str], Types]) -> None:
        self._types, self._types_of = types, types_of

    def FindMessageTypeByName(self, name: str) -> Any:  # noqa: N802
        try:
            return self._types.pool.FindMessageTypeByName(name)
        except KeyError:
            try:
                return self._types_of(name).pool.FindMessageTypeByName(name)
            except errors.ConnectorError:
                raise KeyError(name) from None


def _metadata(headers: Mapping[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if NOT_IN_METADATA.search(value):
            raise errors.BadArguments(f"{name} is sent as gRPC metadata, which takes only ASCII.")
    return {name.lower(): value for name, value in headers.items()}
