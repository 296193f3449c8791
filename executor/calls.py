"""A call, from what was asked to how it ended. These travel between processes as JSON."""

import time
from collections.abc import Mapping

import msgspec

from executor.errors import Error
from policies.callers import Caller
from policies.decisions import Decision
from reach_core.jsontext import Json, reader
from reach_core.keys import new_id

# How long after its deadline a call is left to its worker, before the sweep ends it.
GRACE_SECONDS = 2.0


class Shape(msgspec.Struct, frozen=True, omit_defaults=True):
    """How the caller wants a result cut down."""

    fields: tuple[str, ...] | None = None
    max_tokens: int | None = None


class Ask(msgspec.Struct, kw_only=True):
    """What an entry point hands to the pipeline."""

    tool_id: str
    # An object, or a string that holds one.
    arguments: Json = None
    # Which entry point: rest, batch, mcp, chat, workflow, cli or admin.
    source: str = "rest"
    call_id: str = msgspec.field(default_factory=new_id)
    shape: Shape = Shape()
    idempotency_key: str | None = None
    # The caller's, by lower-case name: traceparent, X-Request-ID and a tool's idempotency header.
    headers: Mapping[str, str] = {}
    # The trace that the caller named, and the one that the call joins if it named none.
    trace_id: str = ""
    default_trace_id: str = ""
    parent_id: str = ""
    # Keep the call in Postgres even if it is a plain read.
    durable: bool = False
    # A durable call that must end before this one starts, and one to wake when this one ends.
    after: str = ""
    wakes: str = ""
    # Its name in its workflow.
    step: str = ""
    # The member of staff who makes it in the agent's name.
    staff: str = ""


class Attempt(msgspec.Struct, omit_defaults=True):
    at: float
    ms: float = 0
    error: str = ""


class Call(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: str
    caller: Caller
    tool_id: str
    source: str
    received_at: float
    trace_id: str
    parent_id: str = ""
    # The caller's own span and request id, passed on to the backend.
    traceparent: str = ""
    request_id: str = ""
    shape: Shape = Shape()
    # Each step of the pipeline fills in some of the rest.
    tool_ref: int = 0
    tool_version: str = ""
    action: str = ""
    backend: str = ""
    queue: str = ""
    deadline: float = 0
    # For a call that waits for a person: when it expires, and then when it was approved.
    held_until: float = 0
    arguments: Json = None
    injected: tuple[str, ...] = ()
    # Equal for calls that ask the same of the same tool.
    fingerprint: str = ""
    decision: Decision | None = None
    config_version: str = ""
    # The caller's idempotency key, made unique to that caller and tool.
    key: str = ""
    # The caller named the trace, so identical calls in it can be a loop.
    in_named_trace: bool = False
    reply_to: str = ""
    wakes: str = ""
    step: str = ""
    staff: str = ""
    # callback, poll, sse or workflow, for a call that goes on after it has been started.
    goes_on_by: str = ""
    # Those that started such a call.
    attempts: list[Attempt] = []

    @property
    def is_read(self) -> bool:
        return self.action == "read"

    def queued_at(self, ended_at: float) -> float:
        """When it no longer waited for a person."""
        return min(self.held_until, ended_at) or self.received_at


class Outcome(msgspec.Struct, kw_only=True, omit_defaults=True):
    error: Error | None = None
    data: Json = None
    # As in a connector's Reply.
    opaque: bool = False
    more: bool = False
    sources: tuple[str, ...] | None = None
    # Why there is no data, although the call succeeded.
    withheld: str = ""
    removed: list[str] = []
    attempts: list[Attempt] = []
    # The error's details hold the backend's own words.
    quotes_backend: bool = False
    # For the breaker: True if the backend answered properly, None if the call does not tell.
    backend_healthy: bool | None = None
    # The backend refused the gateway's own credential, which no agent can put right.
    credential_refused: bool = False
    # The backend may still be working on it.
    unanswered: bool = False
    # A job or a workflow that failed or was cancelled may have changed something first.
    partly_done: bool = False
    # The calls whose results a workflow's is made from. Their rules hold for it too.
    made_from: list[Call] = []
    finished_at: float = msgspec.field(default_factory=time.time)

    @property
    def status(self) -> str:
        return self.error.kind.status if self.error else "success"


class Standing(msgspec.Struct, array_like=True):
    """Where a call stands: ended with an outcome, or still open."""

    call: Call
    outcome: Outcome | None = None
    awaiting_approval: bool = False
    # What an open workflow waits for, as a sentence.
    waits_for: str = ""

    @property
    def status(self) -> str:
        if self.outcome:
            return self.outcome.status
        return "awaiting_approval" if self.awaiting_approval else "pending"


read_call = reader(Call)
read_outcome = reader(Outcome)
read_standing = reader(Standing)
