"""The one way in. Every entry point parses its request, calls `call` or `start`, and formats."""

import logging
import time

from executor import (
    access,
    admission,
    arguments,
    plain,
    replies,
    results,
    snapshot,
    telemetry,
    tracing,
)
from executor.calls import Ask, Call, Standing
from executor.durable import filing
from executor.envelopes import Envelope, present
from executor.errors import Refusal, unavailable
from executor.workflows.tools import goes_on_by
from policies.callers import Caller
from reach_core.jsontext import digest
from reach_core.keys import new_id
from reach_core.stores import STORE_DOWN, release_database
from reach_core.words import shorten
from registry.tools import Tool

logger = logging.getLogger(__name__)

DEFAULT_WAIT_SECONDS = 30.0
MOST_WAIT_SECONDS = 300.0


def call(caller: Caller, ask: Ask, wait: float = DEFAULT_WAIT_SECONDS) -> Envelope:
    """Make a call, and wait up to `wait` seconds for it to end."""
    until = time.time() + wait
    with replies.expecting(ask.call_id) as reply:
        standing = start(caller, ask, reply, wait)
        standing = results.settled(standing, reply, until)
        return present(standing, ask.shape, first=ask.call_id, reader=caller)


def start(
    caller: Caller, ask: Ask, reply: replies.Reply | None = None, wait: float = 0
) -> Standing:
    """Take a call as far as its queue. An inline read runs here, if it will end within `wait`."""
    call = receive(caller, ask, reply)
    telemetry.started(call)
    try:
        config = snapshot.current()
        agent = access.active_agent(config, caller)
        tool = access.find_tool(config, caller, ask.tool_id)
        _bind(call, tool)
        call.arguments = arguments.read_for(tool, ask.arguments)
        call.fingerprint = _fingerprint(call, tool)
        arguments.validate(tool, call.arguments)
        arguments.inject(config, call, tool)
        decision = access.authorise(config, call, tool)
        call.key = filing.idempotency_key(call, ask, tool)
        needs_approval = decision.approval or bool(agent.suspended_reason)
        if needs_approval or call.key or ask.durable or tool.outlives_its_request:
            return filing.file(config, call, tool, ask.after, needs_approval)
        try:
            return plain.start(config, call, tool, wait)
        except admission.NeedsApproval:
            return filing.file(config, call, tool, ask.after, needs_approval=True)
    except Refusal as refusal:
        return admission.refuse(call, refusal)
    except STORE_DOWN:
        return admission.refuse(call, unavailable())
    except Exception:
        logger.exception("Call %s could not be decided.", call.id)
        return admission.refuse(call, Refusal("permission_denied", "The gateway could not decide."))
    finally:
        if not call.is_read or call.key or ask.durable:
            release_database()


def refuse(caller: Caller, ask: Ask, refusal: Refusal) -> Envelope:
    """Record and answer a call that its entry point could not hand over."""
    call = receive(caller, ask)
    telemetry.started(call)
    return present(admission.refuse(call, refusal), ask.shape, first=ask.call_id)


def receive(caller: Caller, ask: Ask, reply: replies.Reply | None = None) -> Call:
    parent_span = tracing.TRACEPARENT.fullmatch(ask.headers.get("traceparent", ""))
    request_id = tracing.REQUEST_ID.fullmatch(ask.headers.get("x-request-id", ""))
    own_trace = caller.trace_id or (caller.session and caller.session.id)
    named_trace = own_trace or ask.trace_id or (parent_span and parent_span[1])
    return Call(
        id=ask.call_id,
        caller=caller,
        tool_id=shorten(ask.tool_id, 130),
        source=ask.source,
        received_at=time.time(),
        trace_id=named_trace or ask.default_trace_id or new_id(),
        in_named_trace=bool(named_trace),
        parent_id=ask.parent_id or caller.parent_id,
        traceparent=parent_span[0][:55] if parent_span else "",
        request_id=request_id[0] if request_id else "",
        shape=ask.shape,
        arguments=ask.arguments,
        reply_to=reply.channel if reply else "",
        wakes=ask.wakes,
        step=ask.step,
        staff=ask.staff,
    )


def _bind(call: Call, tool: Tool) -> None:
    call.tool_id = tool.tool_id
    call.tool_ref, call.tool_version, call.action = tool.row.pk, tool.version, tool.action
    call.backend, call.queue = tool.backend, tool.spec.worker_queue
    call.goes_on_by = goes_on_by(tool)
    call.deadline = call.received_at + tool.timeout_seconds


def _fingerprint(call: Call, tool: Tool) -> str:
    # Injected values can differ with every call. The context that they may draw on cannot.
    session = call.caller.session
    context = session.context if session and tool.spec.inject else {}
    return digest(call.tool_id, call.arguments, context)
