"""Keeps every tool of type `agent` pointing at an agent that can be reached."""

from collections.abc import Iterator

from executor.config.plans import Plan
from policies.models import Agent
from reach_core.specs import Invalid, Problem
from reach_core.words import did_you_mean


def called_agents_have_endpoints(plan: Plan) -> None:
    if problems := list(_problems(plan)):
        raise Invalid(problems)


def _problems(plan: Plan) -> Iterator[Problem]:
    agents = plan.after.directory.agents
    edited = {(change.section.name, change.name) for change in plan.changes}
    for tool in plan.after.tools.values():
        if tool.row.type != "agent":
            continue
        name = tool.operation.document()["agent"]
        if name in agents and agents[name].profile.endpoint:
            continue
        if ("agents", name) in edited and ("tools", tool.tool_id) not in edited:
            message = f"The tool {tool.tool_id} calls this agent, so it must keep an endpoint."
            yield Problem(("agents", name), message)
        else:
            message = (
                f"The agent {name} has no endpoint. Give it one, with a protocol and a url."
                if name in agents
                else f"There is no agent {name!r}.{did_you_mean(name, plan.visible(Agent))}"
            )
            yield Problem(("tools", tool.tool_id, "transport", "agent"), message)
