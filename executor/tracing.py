"""Which trace a call belongs to, and how the backend is told."""

import re

from executor.calls import Call
from reach_core.jsontext import digest

TRACEPARENT = re.compile(
    r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?"
)
W3C_TRACE_ID = re.compile(r"(?!0{32})[0-9a-f]{32}")
TRACE_ID = re.compile(r"(?!\.+$)[A-Za-z0-9_.:-]{1,128}")
REQUEST_ID = re.compile(r"[!-~]{1,200}")


def w3c_trace_id(trace_id: str) -> str:
    """Callers may name a trace freely, and the header takes only 32 hex digits."""
    return trace_id if W3C_TRACE_ID.fullmatch(trace_id) else digest(trace_id)


def span_id(call_id: str) -> str:
    return call_id[:16]


def outgoing_headers(call: Call) -> dict[str, str]:
    flags = call.traceparent[53:55] or "01"
    return {
        "traceparent": f"00-{w3c_trace_id(call.trace_id)}-{span_id(call.id)}-{flags}",
        "X-Request-ID": call.request_id or call.id,
    }
