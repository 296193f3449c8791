from datetime import datetime
from typing import Self

import msgspec

from executor.calls import Call


class Line(msgspec.Struct, omit_defaults=True, gc=False):
    """The start or the end of a call in the log. It is far cheaper than a LogRecord."""

    time: datetime
    level: str
    process: str
    pid: int
    event: str
    call_id: str
    trace_id: str
    agent_id: str
    tool_id: str
    source: str
    parent_id: str = ""
    request_id: str = ""
    status: str = ""
    error_code: str = ""
    duration_ms: int | None = None
    replay_of: str = ""

    def lasting(self, call: Call, until: float) -> Self:
        self.duration_ms = max(round((until - call.received_at) * 1000), 0)
        return self
