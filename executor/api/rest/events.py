"""A call's progress and its end, as server-sent events."""

import time
from collections.abc import Generator
from contextlib import suppress

from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from executor import replies, results
from executor.api.base import AgentAuthentication, AgentView
from executor.api.capacity import room_to_wait
from executor.api.description import EVENTS, operation
from executor.api.relay import HEADERS, event
from executor.durable import events
from executor.envelopes import present, visible
from executor.errors import Refusal
from executor.pipeline import MOST_WAIT_SECONDS
from policies.callers import Caller
from reach_core.stores import STORE_DOWN

LAST_EVENT_ID = OpenApiParameter(
    "Last-Event-ID",
    {"type": "string", "pattern": "^[0-9]{1,9}$"},
    "header",
    description="Send only the events after this one.",
)


class EventsView(AgentView):
    @operation(
        "follow_call",
        "calls",
        EVENTS,
        parameters=[LAST_EVENT_ID],
        errors=["unknown_call"],
    )
    def get(self, request: Request, call_id: str) -> StreamingHttpResponse:
        """`progress` events, then one `result` with the envelope. Resume with Last-Event-ID."""
        last = request.headers.get("Last-Event-ID", "0")
        if not last.isdecimal() or len(last) > 9:
            raise Refusal("invalid_request", "Last-Event-ID must be the id of an earlier event.")
        stream = _stream(request, self.caller, call_id, int(last))
        # Up to its first piece the stream may refuse, which can still be an ordinary answer.
        next(stream)
        return StreamingHttpResponse(stream, content_type="text/event-stream", headers=HEADERS)


def _stream(request: Request, caller: Caller, call_id: str, last: int) -> Generator[bytes]:
    results.own_call(caller, call_id)
    until = time.time() + MOST_WAIT_SECONDS
    # After trouble the client connects again, and is then told what is wrong.
    until_trouble = suppress(Refusal, *STORE_DOWN)
    with room_to_wait(caller), replies.expecting(call_id) as reply, until_trouble:
        yield b""
        yield b"retry: 1000\n\n"
        while time.time() < until and not replies.closing.is_set():
            # The key may have been revoked since the stream began.
            AgentAuthentication().authenticate(request)
            reply.follow()
            standing = results.own_call(caller, call_id)
            for number, progress in events.since(call_id, last):
                last, data = number, visible(standing.call, progress)[1].data
                yield b"id: %d\n" % number + event({"status": "running", "data": data}, "progress")
            if standing.outcome:
                yield event(present(standing, reader=caller).document(), "result")
                return
            reply.wait(results.RECHECK_SECONDS)
            yield b":\n\n"
