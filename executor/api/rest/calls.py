"""Making calls, and following them."""

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiResponse
from rest_framework.request import Request

from executor import batches, cancelling, pipeline, results
from executor.api.base import AgentView, Headers, answer, json_response, read
from executor.api.capacity import room_to_wait
from executor.api.description import ANY_ERROR, IDEMPOTENCY_KEY, TRACEPARENT, operation
from executor.api.rest.shapes import BatchReply, BatchRequest, CallRequest, EnvelopeReply, WaitQuery
from executor.calls import Ask
from executor.envelopes import present
from executor.errors import Refusal
from reach_core.jsontext import digest

ENVELOPES = {
    200: OpenApiResponse(EnvelopeReply, "The call succeeded."),
    202: OpenApiResponse(EnvelopeReply, "It is pending or awaits approval. Follow `Location`."),
}
CALL_HEADERS = (IDEMPOTENCY_KEY, TRACEPARENT)


class ToolCallView(AgentView):
    @operation(
        "call_tool",
        "calls",
        ENVELOPES,
        request=CallRequest,
        parameters=CALL_HEADERS,
        errors=ANY_ERROR,
    )
    def post(self, request: Request, tool_id: str) -> HttpResponse:
        """Call a tool. With an Idempotency-Key header, repeats return the first call's result."""
        caller, headers, ask = self.caller, Headers(request), None
        try:
            body = read(CallRequest, request.data)
            ask = body.ask(tool_id, headers=headers, trace_id=body.trace_id)
            with room_to_wait(caller):
                return answer(pipeline.call(caller, ask, body.wait))
        except Refusal as refusal:
            ask = ask or Ask(tool_id=tool_id, headers=headers)
            return answer(pipeline.refuse(caller, ask, refusal))


class BatchView(AgentView):
    @operation(
        "call_tools", "calls", {200: BatchReply}, request=BatchRequest, parameters=CALL_HEADERS
    )
    def post(self, request: Request) -> HttpResponse:
        """Make several calls: reads side by side, writes in turn."""
        body, headers = read(BatchRequest, request.data), Headers(request)
        # The request's own keys would be the same for every call, so each gets one made from them.
        key = headers.get("idempotency-key")
        shared = {"traceparent": headers.get("traceparent", "")}
        asks = [
            item.ask(item.tool_id, source="batch", headers=shared, trace_id=body.trace_id)
            for item in body.calls
        ]
        for position, ask in enumerate(asks):
            ask.idempotency_key = ask.idempotency_key or (key and digest(key, position))
        with room_to_wait(self.caller):
            envelopes = batches.call_all(self.caller, asks, body.wait)
        return json_response({"results": [envelope.document() for envelope in envelopes]})


class CallView(AgentView):
    @operation("get_call", "calls", ENVELOPES, query=WaitQuery, errors=ANY_ERROR)
    def get(self, request: Request, call_id: str) -> HttpResponse:
        """A call's envelope, authorised and filtered as of now."""
        wait = read(WaitQuery, request.query_params).wait
        with room_to_wait(self.caller):
            return answer(present(results.follow(self.caller, call_id, wait), reader=self.caller))


class CancelView(AgentView):
    @operation("cancel_call", "calls", ENVELOPES, errors=ANY_ERROR)
    def post(self, request: Request, call_id: str) -> HttpResponse:
        """Cancel a call. One that has ended, or a write that is being sent, is left as it is."""
        return answer(present(cancelling.cancel(self.caller, call_id), reader=self.caller))
