"""Spans, made after the fact from a call's own timings. Imported only if they are exported.

Every id follows from the call's, so processes agree on the tree without telling each other.
"""

import os
import socket
from collections.abc import Sequence
from typing import Any, NamedTuple

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import (
    Link,
    NonRecordingSpan,
    SpanContext,
    SpanKind,
    Status,
    StatusCode,
    TraceFlags,
    set_span_in_context,
)

from audit.totals import tokens_in
from executor import tracing
from executor.calls import Call, Outcome
from reach_core.jsontext import digest
from reach_core.processes import process_id

SCOPE = InstrumentationScope("agent-reach")
MODEL = "model://"
# The SDK's own default holds less than a second of a busy gateway's spans.
MOST_WAITING_SPANS = 16_384


class Part(NamedTuple):
    """A call's own span, or one under it."""

    name: str
    start: float
    end: float
    kind: SpanKind = SpanKind.INTERNAL
    error: str = ""
    attributes: dict[str, Any] = {}
    links: Sequence[Link] = ()


class Spans:
    def __init__(self, role: str) -> None:
        own: dict[str, str | int] = {
            "service.name": "agent-reach",
            "service.instance.id": process_id(),
            "host.name": socket.gethostname(),
            "process.pid": os.getpid(),
            "reach.process": role,
        }
        self._resource = Resource.create(own).merge(OTELResourceDetector().detect())
        self._sampler = TracerProvider(shutdown_on_exit=False).sampler
        most = None if os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE") else MOST_WAITING_SPANS
        self._batches = BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=most)

    def accepted(self, call: Call, until: float) -> None:
        if self._is_sampled(call):
            self._export_under(call, Part("accept", call.received_at, until, SpanKind.SERVER))

    def ended(self, call: Call, outcome: Outcome, usage: object) -> None:
        if not self._is_sampled(call):
            return
        error = outcome.error.code if outcome.error else ""
        whole = _whole(call, outcome.finished_at, outcome.status, usage)._replace(error=error)
        self._export(call, whole, _own(call), _parent(call))
        for part in _parts(call, outcome):
            self._export_under(call, part)

    def replayed(self, call: Call, earlier: Call, until: float) -> None:
        if self._is_sampled(call):
            links = [Link(_own(earlier))]
            replay = Part("replay", call.received_at, until, SpanKind.SERVER, links=links)
            self._export(call, replay, _own(call), _parent(call))

    def finish(self) -> None:
        self._batches.shutdown()  # type: ignore[no-untyped-call]

    def _is_sampled(self, call: Call) -> bool:
        callers = _callers(call)
        context = set_span_in_context(NonRecordingSpan(callers)) if callers else None
        verdict = self._sampler.should_sample(context, _own(call).trace_id, call.tool_id)
        return bool(verdict.decision.is_sampled())  # type: ignore[no-untyped-call]

    def _export_under(self, call: Call, part: Part) -> None:
        self._export(call, part, _context(call, digest(call.id, part.name, part.start)), _own(call))

    def _export(self, call: Call, part: Part, own: SpanContext, parent: SpanContext | None) -> None:
        attributes = {"agent_id": call.caller.agent, "tool_id": call.tool_id, **part.attributes}
        if part.error:
            attributes["error.type"] = part.error
        span = ReadableSpan(
            part.name,
            own,
            parent,
            self._resource,
            attributes,
            links=part.links,
            kind=part.kind,
            status=Status(StatusCode.ERROR if part.error else StatusCode.UNSET),
            start_time=round(part.start * 1e9),
            end_time=round(max(part.end, part.start) * 1e9),
            instrumentation_scope=SCOPE,
        )
        self._batches.on_end(span)


def _whole(call: Call, until: float, status: str, usage: object) -> Part:
    about: dict[str, Any] = {
        "gen_ai.agent.name": call.caller.agent,
        "reach.call_id": call.id,
        "reach.trace_id": call.trace_id,
        "reach.source": call.source,
        "reach.status": status,
    }
    if call.tool_id.startswith(MODEL):
        model = call.tool_id.removeprefix(MODEL)
        about |= {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
        about |= {f"gen_ai.usage.{way}_tokens": count for way, count in tokens_in(usage).items()}
        is_known = call.decision is not None or call.source == "gateway"
        name, kind = f"chat {model}" if is_known else "chat", SpanKind.CLIENT
    else:
        about |= {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.tool_id,
            "gen_ai.tool.call.id": call.id,
            "gen_ai.tool.type": "extension",
        }
        # Collectors group by name, so a name that an agent made up is left out of it.
        name = f"execute_tool {call.tool_id}" if call.tool_ref else "execute_tool"
        kind = SpanKind.INTERNAL
    optional = {"reach.action": call.action, "reach.step": call.step, "reach.queue": call.queue}
    about |= {key: value for key, value in optional.items() if value}
    callers = _callers(call)
    links = [Link(callers)] if callers and callers.trace_id != _own(call).trace_id else []
    return Part(name, call.received_at, until, kind, attributes=about, links=links)


def _parts(call: Call, outcome: Outcome) -> list[Part]:
    attempts, queued_at = outcome.attempts or call.attempts, call.queued_at(outcome.finished_at)
    parts = [Part("approval", call.received_at, queued_at)] if call.held_until else []
    if not attempts:
        return parts
    parts.append(Part("queue", queued_at, attempts[0].at))
    for number, attempt in enumerate(attempts, 1):
        end, about = attempt.at + attempt.ms / 1000, {"reach.attempt": number}
        parts.append(Part("attempt", attempt.at, end, SpanKind.CLIENT, attempt.error, about))
    if call.goes_on_by:
        parts.append(Part("job", parts[-1].end, outcome.finished_at))
    return parts


def _own(call: Call) -> SpanContext:
    return _context(call, call.id)


def _parent(call: Call) -> SpanContext | None:
    if call.parent_id:
        return _context(call, call.parent_id)
    callers = _callers(call)
    return callers if callers and callers.trace_id == _own(call).trace_id else None


def _context(call: Call, own_id: str) -> SpanContext:
    trace_id, span_id = tracing.w3c_trace_id(call.trace_id), tracing.span_id(own_id)
    return SpanContext(int(trace_id, 16), int(span_id, 16), False, TraceFlags(TraceFlags.SAMPLED))


def _callers(call: Call) -> SpanContext | None:
    """The span that the caller named in its traceparent header."""
    if not call.traceparent:
        return None
    _, trace_id, span_id, flags = (int(part, 16) for part in call.traceparent.split("-"))
    return SpanContext(trace_id, span_id, True, TraceFlags(flags))
