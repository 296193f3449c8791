"""The bodies and queries of the REST API."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from executor.batches import MOST_CALLS
from executor.calls import Ask, Shape
from executor.pipeline import DEFAULT_WAIT_SECONDS, MOST_WAIT_SECONDS
from executor.tracing import TRACE_ID
from reach_core.specs import Line, Spec, matching

Wait = Annotated[float, Field(ge=0, le=MOST_WAIT_SECONDS)]
TraceId = Annotated[str, matching(TRACE_ID.pattern, "Use up to 128 letters, digits and _ . : -")]


class Query(Spec):
    model_config = ConfigDict(extra="ignore")


class WaitQuery(Query):
    wait: Wait = 0
    """How many seconds to wait for the call to end."""


class Arguments(Spec):
    arguments: Any = None
    """An object, or a string that holds one."""
    fields: list[Line] | None = Field(None, max_length=200)
    """Return only these fields of the result, by dotted path."""
    max_tokens: int | None = Field(None, ge=1)
    """Trim the result to about this many tokens."""
    idempotency_key: str | None = None
    """Calls with the same key run once."""

    def ask(self, tool_id: str, **more: Any) -> Ask:
        shape = Shape(tuple(self.fields) if self.fields else None, self.max_tokens)
        key = self.idempotency_key
        return Ask(
            tool_id=tool_id, arguments=self.arguments, shape=shape, idempotency_key=key, **more
        )


class CallRequest(Arguments):
    wait: Wait = DEFAULT_WAIT_SECONDS
    """How many seconds to wait before answering 202."""
    trace_id: TraceId = ""
    """Calls with the same id form one trace."""


class BatchItem(Arguments):
    tool_id: str


class BatchRequest(Spec):
    calls: list[BatchItem] = Field(max_length=MOST_CALLS)
    wait: Wait = DEFAULT_WAIT_SECONDS
    """How many seconds to wait for the whole batch."""
    trace_id: TraceId = ""


class SessionRequest(Spec):
    user: Line | None = None
    """The user that the agent acts for."""
    context: dict[str, Any] = {}
    """Fixed values for inject and when."""
    token_budget: int | None = Field(None, ge=1, le=10**12)
    """How many tokens of results the session may be given."""
    ttl_seconds: float = Field(3600, gt=0, le=86400)


class SessionReply(Spec):
    token: str
    trace_id: str
    expires_at: str


class ErrorReply(Spec):
    code: str
    message: str
    hint: str
    """What a model should do next."""
    retryable: bool
    details: Any


class TruncatedReply(Spec):
    shown: int
    """How many items, rows or characters of the result's main part are in data."""
    available: int
    """How many can be paged through."""
    more: bool
    """Whether the backend holds more still."""
    hint: str
    next_offset: int | None
    cuts: list[dict[str, Any]]
    """Each part that is incomplete, by its path."""
    summarised_by: str | None = None
    """The model whose summary stands in place of the result."""


class EnvelopeReply(Spec):
    call_id: str | None
    trace_id: str | None
    tool_id: str | None
    status: Literal[
        "success",
        "pending",
        "awaiting_approval",
        "error",
        "denied",
        "cancelled",
        "timeout",
        "unknown",
    ]
    summary: str
    data: Any
    truncated: TruncatedReply | None
    error: ErrorReply | None
    duration_ms: int


class BatchReply(Spec):
    results: list[EnvelopeReply]
