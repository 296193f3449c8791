from typing import Self

from pydantic import Field, SecretStr, model_validator

from reach_core.specs import Cel, EnvName, Line
from registry.connectors.base import Connection, Operation
from registry.connectors.servers import UrlSetting

URL = UrlSetting("url", {"amqp": 5672, "amqps": 5671, "redis": 6379, "rediss": 6379})


class QueueConnection(Connection):
    url: SecretStr | None = None
    """The broker, as amqp://user:password@host/vhost or redis://:password@host/0."""
    url_env: EnvName | None = None
    """The environment variable that holds the URL."""
    pool_size: int = Field(32, ge=1, le=1024)
    """The most connections that one process opens. A call that awaits a reply holds one."""

    @model_validator(mode="after")
    def _names_its_broker(self) -> Self:
        URL.check(self)
        return self


class QueueOperation(QueueConnection, Operation):
    routing_key: Line
    """The queue's name, or the key by which the exchange routes."""
    exchange: Line | None = None
    """An exchange that exists. Without one, the message goes straight to the queue."""
    declare: bool = False
    """Create the queue, as a durable one, if RabbitMQ does not have it."""
    body: Cel | None = None
    """A CEL expression that makes the message. By default it is the arguments."""
    reply: bool = False
    """Wait for the consumer's answer, sent to the message's reply_to."""
