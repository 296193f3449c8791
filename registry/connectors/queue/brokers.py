"""One connection to a broker. kombu hides most differences between the two, but not these."""

import ssl
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import amqp
import kombu
import redis

from reach_core.jsontext import loads
from reach_core.keys import new_id
from registry.connectors.errors import Failed, Misconfigured, Rejected, Unreachable
from registry.connectors.queue.settings import QueueOperation
from registry.connectors.servers import PemFiles, Reusable, Server, cut_at, seconds_to_connect

BROKEN = (OSError, amqp.exceptions.AMQPError, redis.RedisError)
# Raised when the broker has certainly not taken a message.
REFUSALS = (amqp.ChannelError, redis.ResponseError)
UNROUTABLE = "No queue takes messages with this routing key, so nothing was published."
NO_ROUTE = 312
LATE_REPLY_SECONDS = 3600


class Broker(Reusable):
    driver_errors = BROKEN

    def __init__(self, server: Server, address: str, files: PemFiles, deadline: float) -> None:
        self.connection: Any = kombu.Connection(
            port=server.port,
            userid=server.user or None,
            password=server.password or None,
            **self._options(server, address, files, seconds_to_connect(deadline)),
        )
        try:
            # Not kombu's connect(), which retries and hides why it failed.
            self.connection._connection_factory()
            self.channel: Any = self.connection.channel()
        except (amqp.AccessRefused, amqp.NotAllowed, redis.AuthenticationError) as error:
            raise Misconfigured("The broker refused the login.", details=str(error)) from None
        except BROKEN as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise Misconfigured("The backend's TLS certificate is not trusted.") from None
            raise Unreachable("The broker did not accept a connection.") from None

    def close(self) -> None:
        # A polite goodbye would wait for a broker that may be gone.
        with suppress(*BROKEN), cut_at(time.time() + 0.2, self.descriptor()):
            self.connection.release()

    @abstractmethod
    def check(self, operation: QueueOperation) -> None:
        """Raises `Rejected` if the broker can tell beforehand that a message would go nowhere."""

    @abstractmethod
    def declare(self, queue: str) -> None: ...

    @abstractmethod
    def publish(self, operation: QueueOperation, body: bytes, properties: dict[str, Any]) -> None:
        """Returns once the broker has confirmed it."""

    @abstractmethod
    def replies(self, received: list[kombu.Message]) -> AbstractContextManager[str]:
        """Gives an address, and collects what is sent to it."""

    @abstractmethod
    def await_reply(self, seconds: float) -> None: ...

    @abstractmethod
    def _options(self, server: Server, address: str, files: PemFiles, seconds: float) -> Any: ...


class RabbitMq(Broker):
    def descriptor(self) -> int:
        transport = self.connection._connection and self.connection._connection.transport
        if not transport or not transport.sock:
            raise ConnectionError
        return int(transport.sock.fileno())

    def describe(self) -> str:
        properties = self.connection.connection.server_properties
        return f"{properties.get('product')} {properties.get('version')}"

    def check(self, operation: QueueOperation) -> None:
        if operation.exchange:
            self.channel.exchange_declare(operation.exchange, "direct", passive=True)
            return
        try:
            self.channel.queue_declare(operation.routing_key, passive=True)
        except amqp.NotFound:
            if not operation.declare:
                raise Rejected(UNROUTABLE) from None

    def publish(self, operation: QueueOperation, body: bytes, properties: dict[str, Any]) -> None:
        try:
            _publish(self.channel, operation, body, properties)
        except amqp.ChannelError as error:
            if error.reply_code == NO_ROUTE:
                raise Rejected(UNROUTABLE) from None
            raise
        except amqp.exceptions.MessageNacked:
            if operation.exchange:
                # One of its queues may have refused the message, while the others took it.
                raise Failed("The broker did not confirm the message.") from None
            raise Rejected("The queue refused the message. It may be full.") from None

    @contextmanager
    def replies(self, received: list[kombu.Message]) -> Iterator[str]:
        # RabbitMQ's direct replies need no queue, so none is left behind.
        address = "amq.rabbitmq.reply-to"
        tag = self.channel.basic_consume(
            address,
            no_ack=True,
            callback=lambda raw: received.append(self.channel.message_to_python(raw)),
        )
        yield address
        # A failure here must not hide a reply that has come.
        with suppress(*BROKEN):
            self.channel.basic_cancel(tag)

    def await_reply(self, seconds: float) -> None:
        with suppress(TimeoutError):
            self.connection.drain_events(timeout=seconds)

    def declare(self, queue: str) -> None:
        """Declaring a queue that exists fails unless every argument is the same."""
        try:
            self.channel.queue_declare(queue, passive=True)
        except amqp.NotFound:
            self.channel.queue_declare(queue, durable=True, auto_delete=False)

    def _options(self, server: Server, address: str, files: PemFiles, seconds: float) -> Any:
        tls = {
            "cert_reqs": ssl.CERT_REQUIRED,
            "server_hostname": server.host,
            "ca_certs": files.ca,
            "certfile": files.certificate,
            "keyfile": files.key,
        }
        return {
            "transport": "pyamqp",
            "hostname": f"[{address}]" if ":" in address else address,
            "virtual_host": server.path or "/",
            "ssl": tls if server.scheme == "amqps" else False,
            "connect_timeout": seconds,
            "transport_options": {"confirm_publish": True},
        }

    def _ping(self) -> None:
        self.channel.basic_qos(0, 0, False)


class Redis(Broker):
    @property
    def _client(self) -> Any:
        """On the one connection that kombu publishes with."""
        return self.channel._create_client()

    def descriptor(self) -> int:
        pool = self.channel.pool
        only = pool.get_connection()
        pool.release(only)
        return int(only._sock.fileno())

    def describe(self) -> str:
        return f"Redis {self._client.info('server')['redis_version']}"

    def check(self, operation: QueueOperation) -> None:
        """In Redis an exchange is only the bindings that its consumers have made."""
        if operation.exchange and not self.channel._lookup(
            operation.exchange, operation.routing_key
        ):
            raise Rejected(UNROUTABLE)

    def declare(self, queue: str) -> None:
        """A queue is a list, which always exists."""

    def publish(self, operation: QueueOperation, body: bytes, properties: dict[str, Any]) -> None:
        self.check(operation)
        _publish(self.channel, operation, body, properties)

    @contextmanager
    def replies(self, received: list[kombu.Message]) -> Iterator[str]:
        self._address, self._received = f"reach.reply.{new_id()}", received
        try:
            yield self._address
        finally:
            if not received:
                # A late reply would stay for ever. Only a list that exists can be set to expire.
                with suppress(*BROKEN):
                    late = self._client.pipeline().lpush(self._address, "")
                    late.expire(self._address, LATE_REPLY_SECONDS).execute()

    def await_reply(self, seconds: float) -> None:
        popped = self._client.brpop([self._address], timeout=min(max(seconds, 0.01), 1))
        if popped:
            self._received.append(self.channel.Message(loads(popped[1]), channel=self.channel))

    def _options(self, server: Server, address: str, files: PemFiles, seconds: float) -> Any:
        tls = {
            "ssl_cert_reqs": ssl.CERT_REQUIRED,
            "ssl_check_hostname": True,
            "ssl_ca_certs": files.ca,
            "ssl_certfile": files.certificate,
            "ssl_keyfile": files.key,
        }
        secure = server.scheme == "rediss"
        return {
            "transport": "redis",
            # The certificate is checked against the name that is dialled.
            "hostname": server.host if secure else address,
            "virtual_host": server.path or "0",
            "ssl": tls if secure else False,
            "transport_options": {"socket_connect_timeout": seconds, "socket_timeout": 5},
        }

    def _ping(self) -> None:
        self._client.ping()


def _publish(
    channel: Any, operation: QueueOperation, body: bytes, properties: dict[str, Any]
) -> None:
    kombu.Producer(channel).publish(
        body,
        exchange=operation.exchange or "",
        routing_key=operation.routing_key,
        content_type="application/json",
        content_encoding="utf-8",
        delivery_mode=2,
        mandatory=True,
        **properties,
    )
