"""What became of a request on the wire, which the official client's errors do not tell."""

from collections.abc import Mapping
from contextvars import ContextVar

from registry.connectors.background import Sending
from registry.connectors.errors import ConnectorError


class Exchange(Sending):
    def __init__(self, deadline: float, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(deadline)
        self.headers = headers or {}
        # The server has taken the request up, so a later failure does not mean that it is unsent.
        self.accepted = False
        # How the transport failed, if it did.
        self.failure: ConnectorError | None = None


# The client hands each message to its transport in the context of whoever sent it.
current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")
