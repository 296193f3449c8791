"""Answers one POST."""

import time
from collections.abc import Generator, Mapping
from functools import cache
from importlib import metadata
from urllib.parse import urlsplit

import mcp_types as wire
from django.conf import settings
from django.http import HttpResponse
from django.http.request import validate_host
from django.http.response import HttpResponseBase
from mcp_types import jsonrpc
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    MODERN_PROTOCOL_VERSIONS,
)
from rest_framework.request import Request

from executor.api.base import Headers, as_error, json_response, read
from executor.api.capacity import room_to_wait
from executor.api.mcp.calling import ToolCall
from executor.api.mcp.listing import Options, list_tools
from executor.api.mcp.messages import (
    REFUSED_BY_THE_GATEWAY,
    Fault,
    Message,
    fault_from,
    id_of,
    read_message,
    typed,
)
from executor.api.relay import Relay, event
from executor.batches import MOST_CALLS
from executor.errors import Refusal
from executor.pipeline import DEFAULT_WAIT_SECONDS
from policies.callers import Caller
from reach_core.jsontext import Document, Json
from reach_core.words import quote

CAPABILITIES: Document = {"tools": {}}
INSTRUCTIONS = (
    "Each result starts with a summary. When a call fails, do as its hint says. "
    "Never repeat a call that is pending or awaiting approval: use reach_follow_call."
)
# A list depends on the caller's rules, and a change to those holds within a second.
NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}
PROGRESS_SECONDS = 1.0
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def serve(request: Request, caller: Caller) -> HttpResponseBase:
    headers, body = Headers(request), None
    try:
        _check_origin(headers.get("origin"))
        body = _body(request)
        if isinstance(body, list):
            return _batch(request, caller, body)
        message = read_message(body, headers)
        if message is None:
            return HttpResponse(status=202)
        if message.method != "tools/call":
            return json_response(_reply(message, _result(request, caller, message)))
        call = ToolCall(caller, message, headers)
        try:
            if "progressToken" in message.meta and "event-stream" in headers.get("accept", ""):
                return _with_progress(call, message)
            with room_to_wait(caller):
                return json_response(_reply(message, call.result()))
        except Refusal as refusal:
            return json_response(_reply(message, call.refused(refusal)))
    except Exception as exception:
        return _fault(exception).response(id_of(body))


def _result(request: Request, caller: Caller, message: Message) -> Document:
    match message.method, message.is_modern:
        case "tools/list", _:
            cursor = typed(wire.PaginatedRequestParams, message.params).cursor
            listing = list_tools(caller, read(Options, request.query_params), cursor)
            return listing | NOT_CACHED if message.is_modern else listing
        case "server/discover", True:
            about = {"capabilities": CAPABILITIES, "instructions": INSTRUCTIONS}
            return {"supportedVersions": MODERN_PROTOCOL_VERSIONS, **about, **NOT_CACHED}
        case "initialize", False:
            asked = typed(wire.InitializeRequestParams, message.params).protocol_version
            agreed = asked if asked in HANDSHAKE_PROTOCOL_VERSIONS else LATEST_HANDSHAKE_VERSION
            about = {"capabilities": CAPABILITIES, "instructions": INSTRUCTIONS}
            return {"protocolVersion": agreed, "serverInfo": _server_info(), **about}
        case "ping", False:
            return {}
    # To an earlier client, 404 would mean that its session has ended.
    status = 404 if message.is_modern else 200
    raise Fault(jsonrpc.METHOD_NOT_FOUND, f"There is no method {quote(message.method)}.", status)


def _reply(message: Message, result: Document) -> Document:
    if message.is_modern:
        result["resultType"] = "complete"
        result["_meta"] = {wire.SERVER_INFO_META_KEY: _server_info()}
    return {"jsonrpc": "2.0", "id": message.id, "result": result}


def _with_progress(call: ToolCall, message: Message) -> HttpResponseBase:
    """The progress is in seconds waited, which keeps the client from timing out."""
    seconds = 0
    reply: Document = {}

    def work() -> Generator[bytes, None, None]:
        reply.update(_reply(message, call.result()))
        yield event(reply)

    def progress() -> bytes:
        nonlocal seconds
        seconds += 1
        params = {"progressToken": message.meta["progressToken"], "progress": seconds}
        return event({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})

    def failure(exception: Exception) -> bytes:
        return event(_fault(exception).document(message.id))

    def closed() -> None:
        # In earlier revisions, hanging up does not cancel.
        if message.is_modern and not reply:
            call.cancel()

    relay = Relay(work(), failure, progress, PROGRESS_SECONDS, closed)
    stream = relay.respond(call.caller)
    if seconds:
        return stream
    relay.close()
    return json_response(reply)


def _batch(request: Request, caller: Caller, bodies: list[Json]) -> HttpResponse:
    """Only revision 2025-03-26 has batches, and its requests need not name it."""
    version = Headers(request).get("mcp-protocol-version", "2025-03-26")
    if version != "2025-03-26" or not 0 < len(bodies) <= MOST_CALLS:
        reason = f"A batch needs revision 2025-03-26, and 1 to {MOST_CALLS} messages."
        raise Fault(jsonrpc.INVALID_REQUEST, reason, 400)
    until = time.time() + DEFAULT_WAIT_SECONDS
    with room_to_wait(caller):
        replies = [reply for body in bodies if (reply := _in_batch(request, caller, body, until))]
    return json_response(replies) if replies else HttpResponse(status=202)


def _in_batch(request: Request, caller: Caller, body: Json, until: float) -> Document | None:
    # The request's own idempotency key would be the same for every call.
    headers: Mapping[str, str] = {"traceparent": Headers(request).get("traceparent", "")}
    try:
        message = read_message(body, headers)
        if message is None:
            return None
        if message.method != "tools/call":
            return _reply(message, _result(request, caller, message))
        call = ToolCall(caller, message, headers)
        call.wait = min(call.wait, max(until - time.time(), 0))
        return _reply(message, call.result())
    except Exception as exception:
        return _fault(exception).document(id_of(body))


def _body(request: Request) -> Json:
    try:
        return request.data
    except Refusal as refusal:
        if refusal.error.code == "invalid_request":
            raise Fault(jsonrpc.PARSE_ERROR, refusal.error.message, 400) from None
        raise


def _check_origin(origin: str | None) -> None:
    """Browsers name the page that made a request, and a stranger's page may not use the gateway."""
    if origin is None:
        return
    named = [host for host in settings.ALLOWED_HOSTS if host != "*"]
    own = urlsplit(settings.REACH_PUBLIC_URL).hostname or ""
    host = origin.partition("://")[2].lower()
    host = host if host.endswith("]") else host.rsplit(":", 1)[0]
    if not validate_host(host, [*LOOPBACK, own, *named]):
        raise Fault(REFUSED_BY_THE_GATEWAY, "Pages of this origin may not use the gateway.", 403)


def _fault(exception: Exception) -> Fault:
    return exception if isinstance(exception, Fault) else fault_from(as_error(exception))


@cache
def _server_info() -> Document:
    try:
        version = metadata.version("agent-reach")
    except metadata.PackageNotFoundError:
        version = "checkout"
    return {"name": "agent-reach", "version": version}
