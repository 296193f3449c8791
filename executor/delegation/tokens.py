"""Who a called agent is when it calls back, and whether it may be called at all."""

from executor import access
from executor.calls import Call
from executor.errors import Refusal
from executor.snapshot import Snapshot
from policies.callers import Caller, Session
from policies.models import Agent
from reach_core.jsontext import digest
from registry.connectors.errors import Forbidden

MOST_DEPTH = 4
WITHOUT_IT = "Do not repeat this call. Go on without that agent."


def delegate(config: Snapshot, call: Call, agent: Agent) -> Caller:
    caller = call.caller
    called_by = (*caller.called_by, caller.agent)
    chain = " > ".join((*called_by, agent.name))
    if agent.name in called_by:
        raise Forbidden(f"Agents may not call each other in a cycle: {chain}.", hint=WITHOUT_IT)
    if len(called_by) > MOST_DEPTH:
        message = f"Agents may call each other only to depth {MOST_DEPTH}: {chain}."
        raise Forbidden(message, hint=WITHOUT_IT)
    if agent.switched_off or agent.suspended_reason:
        state = "switched off" if agent.switched_off else "suspended"
        raise Forbidden(f"The agent {agent.name} is {state}, and was not called.", hint=WITHOUT_IT)
    called = Caller(
        agent=agent.name,
        agent_ref=agent.pk,
        user=caller.user,
        session=caller.session or _session_of_trace(call),
        key_ref=caller.key_ref,
        expires_at=call.deadline,
        parent_id=call.id,
        trace_id=call.trace_id,
        called_by=called_by,
        calls_above=(*caller.calls_above, call.id),
    )
    try:
        access.active_agent(config, called)
    except Refusal as refusal:
        message = f"The agent {agent.name} was not called. {refusal.error.message}"
        raise Forbidden(message, hint=refusal.error.hint) from None
    return called


def _session_of_trace(call: Call) -> Session:
    # Not the trace's id itself: a caller chooses that, and could name someone else's session.
    return Session(digest("session of a trace", call.caller.agent_ref, call.trace_id))
