"""Whether a caller may know of a tool and call it. Calls and reads of results both ask here."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

from executor.calls import Call
from executor.errors import Refusal
from executor.snapshot import Snapshot
from policies.callers import Caller
from policies.decisions import Decision
from policies.directory import NotAuthenticated
from policies.models import Agent
from policies.rulebook import Target
from reach_core.words import did_you_mean, shorten
from registry.tools import Tool


def active_agent(config: Snapshot, caller: Caller) -> Agent:
    """The caller's agent, if it may call anything at all."""
    try:
        agent = config.directory.agent(caller)
    except NotAuthenticated as gone:
        raise Refusal("permission_denied", str(gone)) from None
    if agent.switched_off:
        raise Refusal("agent_suspended", "Ops have switched this agent off.")
    if agent.suspended_reason and agent.profile.runaway.then == "suspend":
        raise suspended(agent.suspended_reason)
    if caller.user is None and agent.profile.require_user:
        hint = "Open a session for the user with POST /api/v1/sessions, and use its token."
        raise Refusal("permission_denied", "This agent may only act for a user.", hint=hint)
    # An agent that was called as a tool takes its user from its caller.
    if (
        caller.user
        and not caller.called_by
        and not config.directory.may_act_for(agent, caller.user)
    ):
        raise Refusal("permission_denied", f"This agent may not act for {caller.user}.")
    return agent


def suspended(reason: str) -> Refusal:
    return Refusal("agent_suspended", f"This agent is suspended: {reason}.")


def find_tool(config: Snapshot, caller: Caller, tool_id: str) -> Tool:
    """A tool that the caller has no grant for looks just like one that does not exist."""
    tool, subject = config.tool_named(tool_id), config.directory.subject(caller)
    if tool is not None and config.rulebook.knows(subject, tool):
        return tool
    near = did_you_mean(tool_id, (each.tool_id for each in config.listed_tools(subject)), most=3)
    message = f"There is no tool {shorten(tool_id, 130)!r} that you may use.{near}"
    raise Refusal("unknown_tool", message, hint=near.strip())


def variables(config: Snapshot, call: Call) -> dict[str, Any]:
    """What CEL sees of a call."""
    about = {
        "id": call.id,
        "trace_id": call.trace_id,
        "tool_id": call.tool_id,
        "source": call.source,
    }
    return {
        **config.directory.variables(call.caller),
        "args": call.arguments,
        "call": about,
        "now": datetime.now(UTC),
    }


def decide(config: Snapshot, call: Call, target: Target) -> Decision:
    subject = config.directory.subject(call.caller)
    return config.rulebook.decide(subject, target, partial(variables, config, call))


def authorise(config: Snapshot, call: Call, tool: Tool) -> Decision:
    """Notes the decision on the call, for its record, whichever way it goes."""
    call.decision, call.config_version = decide(config, call, tool), config.version
    if not call.decision.allowed:
        details = {"rules": call.decision.rules}
        raise Refusal("permission_denied", call.decision.reason, details=details)
    if tool.row.switched_off:
        raise Refusal("permission_denied", f"Ops have switched {tool.tool_id} off.")
    return call.decision


def authorise_again(config: Snapshot, call: Call) -> tuple[Tool, Decision]:
    """For a call that was allowed earlier, and is about to run or to be read."""
    active_agent(config, call.caller)
    tool = config.tools.get(call.tool_id)
    if tool is None or tool.row.pk != call.tool_ref:
        raise Refusal("unknown_tool", f"The tool {call.tool_id} has been removed.")
    return tool, authorise(config, call, tool)
