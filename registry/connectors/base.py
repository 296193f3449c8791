"""The contract between the executor and a connector."""

import base64
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeAlias, TypeVar

from pydantic import Field

from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Document, Json, parse
from reach_core.specs import Name, Spec, TimeZone, cel, lower_case
from registry.auth import strategy_for
from registry.connectors.errors import BadArguments
from registry.connectors.jobs import PollSpec
from registry.credentials import CredentialSpec, TlsSpec

Action: TypeAlias = Literal["read", "write", "execute"]

CONNECT_SECONDS = 5.0


class BreakerSpec(Spec):
    failures: int = Field(5, ge=1)
    """How many calls in a row must fail before the breaker opens."""
    reset_seconds: float = Field(30, gt=0)
    """How long it stays open before one call may try the backend."""


class Connection(Spec):
    """Settings that tools can share, under `connectors:`. Each connector adds its own."""

    type: Annotated[str, lower_case]
    auth: CredentialSpec | None = None
    """A credential's name, or the credential itself."""
    tls: TlsSpec | None = None
    """A private certificate authority, and a client certificate."""
    timeout_seconds: float | None = Field(None, gt=0, le=7 * 86400)
    """The deadline of a whole call, with its time in the queue and its retries."""
    max_retries: int = Field(2, ge=0, le=5)
    """How often a call that is safe to repeat is tried again."""
    max_concurrency: int = Field(1024, ge=1)
    """How many calls the backend may have at once, from all processes."""
    breaker: BreakerSpec = BreakerSpec()
    max_reply_bytes: int = Field(16 * 2**20, ge=1, le=256 * 2**20)
    """The largest reply accepted, after decompression."""
    timezone: TimeZone | None = None
    """The zone of the backend's local times."""


class Operation(Connection):
    """A tool's whole transport: the shared settings and its own."""

    connector: Name | None = None
    """The connector whose settings this tool starts from."""
    result: Annotated[str, cel("reply")] | None = None
    """A CEL expression that makes the result from `reply`."""
    async_: Annotated[Literal["callback", "poll", "sse"], lower_case] | None = Field(
        None, alias="async"
    )
    """How the result of a long job arrives."""
    poll: PollSpec | None = None
    """How a job's status is asked for. With a callback, it backs that up."""


@dataclass(frozen=True)
class Traits:
    """What a connector can tell about a tool from its transport alone."""

    # The tool's action unless it states one.
    action: Action = "write"
    # Why the tool may not be declared a read, if it may not.
    never_read: str = ""
    # Said when a tool that states no action is saved.
    action_note: str = ""
    # The tool's input schema unless it states one.
    input_schema: Document | None = None
    # Arguments without which no request can be made.
    needs: tuple[str, ...] = ()
    # Which values of `async` the connector supports.
    async_modes: tuple[str, ...] = ()
    # The tool's deadline unless it states one, for a kind of backend that is slow.
    seconds: float | None = None


@dataclass(slots=True, kw_only=True)
class Request:
    arguments: Document
    # Epoch seconds. Nothing can interrupt a thread, so `execute` must return by then.
    deadline: float
    call_id: str = ""
    read_only: bool = False
    # Trace context, idempotency key and callback URL, to send as the protocol's metadata.
    headers: Mapping[str, str] = field(default_factory=dict)
    # The CEL variables of the call.
    variables: Callable[[], dict[str, Any]] = dict
    # The caller's limits, for a connector that can apply them at the source.
    fields: tuple[str, ...] | None = None
    max_rows: int | None = None
    # Takes each piece of progress of a long job, and says whether the call is still wanted.
    progress: Callable[[Json], bool] = lambda data: True
    # A `Reply.location` from earlier: ask about that job, and start nothing.
    job: str = ""

    def seconds_left(self) -> float:
        return self.deadline - time.time()

    def computed(self, source: str) -> Json:
        """The value of one of the tool's CEL expressions for this call."""
        try:
            return expression(source).value(self.variables())
        except ExpressionError as error:
            raise BadArguments(f"The request's body cannot be made: {error}.") from None


@dataclass(slots=True)
class Reply:
    data: Json = None
    # The data is not made of fields, so a field filter withholds it.
    opaque: bool = False
    # The backend holds more than this.
    more: bool = False
    # Set by a connector that applied `Request.fields` itself: the fields that the data came from.
    sources: tuple[str, ...] | None = None
    # The fields that such a connector left out, for the audit log.
    removed: tuple[str, ...] = ()
    # Where the backend says that a job's status can be read.
    location: str | None = None
    # The backend has only accepted the work, as with a 202.
    unfinished: bool = False

    @classmethod
    def attachment(cls, content: bytes, content_type: str) -> "Reply":
        encoded = base64.b64encode(content).decode()
        described = {"content_type": content_type, "size": len(content), "base64": encoded}
        return cls({"attachment": described}, opaque=True)

    @classmethod
    def of_bytes(cls, content: bytes, content_type: str = "application/octet-stream") -> "Reply":
        """A JSON object or array as data, other UTF-8 as text, and the rest as an attachment."""
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            return cls.attachment(content, content_type)
        if content_type.endswith("json") or text.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                return cls(parse(text))
        return cls(text or None)


C = TypeVar("C", bound=Connection)
Op = TypeVar("Op", bound=Operation)


class Connector(ABC, Generic[C, Op]):
    """Speaks one protocol: validate, connect, execute, close.

    One instance serves, on many threads, all tools whose shared settings are equal. Deadlines,
    retries, locks, filtering and logging are the executor's.
    """

    connection_spec: ClassVar[type[Connection]] = Connection
    operation_spec: ClassVar[type[Operation]] = Operation
    # Tools that `apply` registers for each connector of this type, as CONNECTOR.TOOL_ID.
    tools: ClassVar[Sequence[Document]] = ()
    # A plug-in's settings that say where the backend is, and those that only say what it is
    # asked. Any other could name a program or a file, so only superusers set it.
    address_settings: ClassVar[Sequence[str]] = ()
    request_settings: ClassVar[Sequence[str]] = ()

    def __init__(self, connection: C) -> None:
        self.connection = connection
        self.auth = strategy_for(connection.auth, connection.tls)

    @classmethod
    @abstractmethod
    def validate(cls, operation: Op) -> Traits:
        """Judge a tool's transport without any I/O. Raises `Invalid`."""

    @classmethod
    def check_host(cls, operation: Op) -> None:
        """When a tool is saved, judge it by this host's settings. Raises `Invalid`.

        Every process runs `validate`, so that must not depend on settings that differ by host.
        """

    def connect(self) -> None:
        """Prepare what calls share. Runs before the first one, and again if it raised."""

    @abstractmethod
    def execute(self, operation: Op, request: Request) -> Reply:
        """Make one attempt. Raises a `ConnectorError`."""

    def close(self) -> None:
        """Let go of what `connect` prepared."""

    def probe(self, deadline: float) -> str:
        """Check the backend without changing anything, and say what was seen."""
        return "Connected."

    def secrets(self) -> Iterable[str]:
        """What the executor removes from every reply and error."""
        return self.auth.secrets()
