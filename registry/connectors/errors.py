"""Everything a connector raises. The class tells the executor whether a write may have happened."""

from typing import ClassVar

from reach_core.jsontext import Json


class ConnectorError(Exception):
    """The message is the gateway's own sentence, and every caller sees it.

    Whatever the backend said goes in `details`, which is withheld under a field filter.
    """

    may_have_run: ClassVar[bool] = False
    backend_at_fault: ClassVar[bool] = False

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        details: Json = None,
        retry_after: float | None = None,
        hint: str = "",
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.details = details
        self.retry_after = retry_after
        self.hint = hint


class BadArguments(ConnectorError):
    """Not sent: the arguments cannot be put into this protocol."""


class Forbidden(ConnectorError):
    """Not sent: the request reaches past what the tool or the caller's limits allow."""


class Misconfigured(ConnectorError):
    """Not sent, and only ops can change that."""


class Unreachable(ConnectorError):
    """Not sent: there was no connection. Safe to try again, whatever the call."""

    backend_at_fault = True


class Rejected(ConnectorError):
    """The backend refused the request and did nothing, as with a 4xx."""


class Throttled(Rejected):
    """The backend asks for fewer requests, as with a 429."""


class JobFailed(Rejected):
    """The backend says that a job failed, of which it may have done a part."""


class Failed(ConnectorError):
    """The backend answered that it failed, perhaps half way, as with a 5xx."""

    may_have_run = True
    backend_at_fault = True


class Lost(Failed):
    """The request was sent, and no whole answer came."""


class TimedOut(Lost):
    """The deadline passed after the request was sent."""


class Stopped(TimedOut):
    """The backend itself stopped the request at the deadline, and undid it."""

    may_have_run = False
    backend_at_fault = False


class Unreadable(ConnectorError):
    """The backend succeeded, but its reply cannot be used. A write still counts as a success."""

    may_have_run = True
