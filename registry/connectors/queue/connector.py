import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import kombu
from django.conf import settings

from reach_core.jsontext import dumps
from reach_core.specs import Invalid
from registry.connectors.base import Connector, Reply, Request, Traits
from registry.connectors.errors import Lost, Misconfigured, Rejected, TimedOut, Unreadable
from registry.connectors.queue.brokers import BROKEN, REFUSALS, Broker, RabbitMq, Redis
from registry.connectors.queue.settings import URL, QueueConnection, QueueOperation
from registry.connectors.servers import OwnServer, PemFiles, Pool, Server, cut_at

# Left for tidying up after a wait for a reply, before the connection is cut.
TIDYING_SECONDS = 0.1


class QueueConnector(Connector[QueueConnection, QueueOperation]):
    connection_spec = QueueConnection
    operation_spec = QueueOperation

    @classmethod
    def validate(cls, operation: QueueOperation) -> Traits:
        if operation.reply and operation.async_:
            raise Invalid.at(("reply",), "Wait for a reply or for a callback, not for both.")
        if operation.declare and operation.exchange:
            raise Invalid.at(("declare",), "Only a queue can be declared, not an exchange.")
        return Traits(
            never_read="" if operation.reply else "a message with no reply reads nothing",
            async_modes=("callback",),
        )

    def connect(self) -> None:
        self.server = URL.server(self.connection)
        self.files = PemFiles(self.connection.tls)
        self.pool = Pool(self.connection.pool_size, self._open)

    def execute(self, operation: QueueOperation, request: Request) -> Reply:
        body = dumps(request.computed(operation.body) if operation.body else request.arguments)
        properties = {"headers": dict(request.headers), "message_id": request.call_id}
        with self._broker(request.deadline) as broker:
            if operation.declare:
                broker.declare(operation.routing_key)
            if operation.reply:
                return self._read(self._ask(broker, operation, request, body, properties))
            broker.publish(operation, body, properties)
        return Reply({"published": True, "message_id": request.call_id}, sources=())

    def close(self) -> None:
        self.pool.close()
        self.files.close()

    def probe(self, deadline: float) -> str:
        with self._broker(deadline) as broker:
            if isinstance(self.connection, QueueOperation):
                broker.check(self.connection)
            return f"Connected to {broker.describe()}."

    def secrets(self) -> Iterable[str]:
        return URL.secrets(self.connection)

    def _open(self, deadline: float) -> Broker:
        server = self.server
        kind, own = (RabbitMq, None) if "amqp" in server.scheme else (Redis, _own_redis(server))
        return server.dial(lambda at: kind(server, at, self.files, deadline), deadline, own)

    @contextmanager
    def _broker(self, deadline: float) -> Iterator[Broker]:
        with self.pool.lend(deadline) as broker:
            # After a failure a confirmation may still come, and pass for the next message's.
            broker.spoiled = True
            try:
                with cut_at(deadline, broker.descriptor()):
                    yield broker
            except REFUSALS as error:
                raise Rejected("The broker refused the message.", details=str(error)) from None
            except BROKEN:
                if time.time() >= deadline:
                    raise TimedOut("The broker did not answer before the deadline.") from None
                raise Lost("The connection to the broker was lost.") from None
            broker.spoiled = False

    def _ask(
        self,
        broker: Broker,
        operation: QueueOperation,
        request: Request,
        body: bytes,
        properties: dict[str, Any],
    ) -> kombu.Message:
        received: list[kombu.Message] = []
        with broker.replies(received) as address:
            addressed = {"reply_to": address, "correlation_id": request.call_id}
            # Nobody waits past the deadline, so the broker need not deliver it later.
            expiring = {"expiration": max(request.seconds_left(), 0.001)}
            broker.publish(operation, body, properties | addressed | expiring)
            while not received:
                if (seconds := request.seconds_left() - TIDYING_SECONDS) <= 0:
                    raise TimedOut("The message was published, and no reply came in time.")
                try:
                    broker.await_reply(seconds)
                except REFUSALS:
                    raise Lost("The message was published, and its reply cannot be read.") from None
        return received[0]

    def _read(self, message: kombu.Message) -> Reply:
        """Not kombu's decoding, which rounds numbers and can unpickle."""
        body: Any = message.body or b""
        content = body.encode() if isinstance(body, str) else bytes(body)
        if len(content) > self.connection.max_reply_bytes:
            limit = self.connection.max_reply_bytes
            raise Unreadable(f"The backend's reply is over the limit of {limit} bytes.")
        return Reply.of_bytes(content, message.content_type or "application/octet-stream")


def _own_redis(server: Server) -> OwnServer | None:
    """A message in the gateway's own database would be taken for one of its tasks."""
    if not (server.path or "0").isdecimal():
        raise Misconfigured("The path of a Redis URL is the number of a database.")
    own = urlsplit(settings.REDIS_URL)
    if not own.hostname or int(own.path.strip("/") or 0) != int(server.path or 0):
        return None
    refusal = "This is the gateway's own Redis database, which no tool may use."
    return OwnServer(own.hostname, own.port or 6379, refusal)
