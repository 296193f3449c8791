"""The one answer to every call, and the one route by which a result leaves."""

import math
import time

import msgspec

from executor import access, budgets, condensing, outcomes, records, snapshot
from executor.calls import Call, Outcome, Shape, Standing
from executor.errors import Error, Refusal
from executor.shaping import Shaped, shape_result
from policies.callers import Caller
from policies.decisions import Limits
from reach_core.jsontext import Document, Json
from registry.tools import Tool

OPEN_SUMMARIES = {
    "pending": "The call is still running. Follow it by its call_id; do not repeat it.",
    "awaiting_approval": "A person must approve it. Follow it by its call_id; do not repeat it.",
}


class Envelope(msgspec.Struct, kw_only=True):
    call_id: str | None = None
    trace_id: str | None = None
    tool_id: str | None = None
    status: str
    summary: str
    data: Json = None
    truncated: Document | None = None
    error: Error | None = None
    duration_ms: int = 0

    @property
    def http_status(self) -> int:
        return (
            self.error.kind.http_status if self.error else 200 if self.status == "success" else 202
        )

    @property
    def http_headers(self) -> dict[str, str]:
        if self.error and self.error.retry_after is not None:
            return {"Retry-After": str(max(math.ceil(self.error.retry_after), 1))}
        return {"Location": f"/api/v1/calls/{self.call_id}"} if self.http_status == 202 else {}

    def document(self) -> Document:
        document = msgspec.structs.asdict(self)
        if self.error:
            document["error"] = msgspec.structs.asdict(self.error)
            del document["error"]["retry_after"]
        return document


def failed(error: Error) -> Envelope:
    """For a request that never became a call."""
    return Envelope(status=error.kind.status, summary=error.message, error=error)


def present(
    standing: Standing, shape: Shape | None = None, *, first: str = "", reader: Caller | None = None
) -> Envelope:
    """`first` is the id of the call that this very request made, if it made one.

    The result counts against the budget of its `reader`, by default the call's maker.
    """
    call, outcome = standing.call, standing.outcome
    if outcome is None:
        waited = Outcome(finished_at=time.time())
        summary = f"{OPEN_SUMMARIES[standing.status]} {standing.waits_for}".strip()
        return _envelope(call, waited, standing.status, summary)
    tool, outcome = visible(call, outcome, just_decided=call.id == first)
    if outcome.error or tool is None:
        return _envelope(
            call, outcome, outcome.status, outcome.error.message if outcome.error else ""
        )
    return succeeded(
        call, outcome, _shaped(call, tool, outcome, shape or call.shape, reader or call.caller)
    )


def succeeded(call: Call, outcome: Outcome, shaped: Shaped) -> Envelope:
    envelope = _envelope(call, outcome, outcome.status, shaped.summary)
    envelope.data, envelope.truncated = shaped.data, shaped.truncated
    return envelope


def visible(
    call: Call, outcome: Outcome, *, just_decided: bool = False
) -> tuple[Tool | None, Outcome]:
    """A stored outcome, authorised and filtered as of now. Without a tool, it has no data."""
    if outcome.error and not outcome.quotes_backend:
        return None, outcome
    config = snapshot.current()
    if just_decided and config.version == call.config_version:
        return config.tools[call.tool_id], outcome
    try:
        tool, decision = access.authorise_again(config, msgspec.structs.replace(call))
    except Refusal as refusal:
        if not just_decided:
            return None, Outcome(error=refusal.error, finished_at=outcome.finished_at)
        return _without_content(config.tools.get(call.tool_id), outcome, refusal)
    if not all(_is_as_visible(config, part) for part in outcome.made_from):
        narrowed = Refusal("permission_denied", "The rules for one of its steps have changed.")
        return _without_content(tool, outcome, narrowed)
    return tool, outcomes.restrict(outcome, decision.limits)


def _shaped(call: Call, tool: Tool, outcome: Outcome, shape: Shape, reader: Caller) -> Shaped:
    def within(tokens: int) -> Shaped:
        shaped = shape_result(call, tool, outcome, shape.fields, tokens)
        # Whoever names fields wants their exact values.
        if shaped.truncated and not shape.fields:
            return condensing.condense(call, tool, outcome, shaped, tokens)
        return shaped

    return budgets.spend(reader, shape.max_tokens, within, is_write=not call.is_read)


def _is_as_visible(config: snapshot.Snapshot, step: Call) -> bool:
    """Once a step's result is part of another, no narrower filter can be applied to it."""
    try:
        _, decision = access.authorise_again(config, msgspec.structs.replace(step))
    except Refusal:
        return False
    return decision.limits in (Limits(), step.decision and step.decision.limits)


def _without_content(
    tool: Tool | None, outcome: Outcome, refusal: Refusal
) -> tuple[Tool | None, Outcome]:
    """The grant went while the call ran. Its maker must still learn whether it took effect."""
    error = outcome.error and msgspec.structs.replace(outcome.error, details=None)
    return tool, Outcome(
        error=error, withheld=refusal.error.message, finished_at=outcome.finished_at
    )


def _envelope(call: Call, outcome: Outcome, status: str, summary: str) -> Envelope:
    return Envelope(
        call_id=call.id,
        trace_id=call.trace_id,
        tool_id=call.tool_id,
        status=status,
        summary=summary or outcome.withheld,
        error=outcome.error,
        duration_ms=records.duration_ms(call, outcome),
    )
