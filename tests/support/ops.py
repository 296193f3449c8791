"""Configures the shared gateway from this process, which is quicker than a command each time."""

import secrets

from executor.config.applying import apply
from executor.config.documents import edits_in
from executor.config.plans import Author
from policies.keys import issue_key
from policies.models import Agent as AgentRow
from tests.support.gateway import Agent

TESTS = Author("tests")


def unique(prefix="t"):
    """Tests share one gateway, so each makes names of its own."""
    return f"{prefix}_{secrets.token_hex(4)}"


class Ops:
    def __init__(self, gateway):
        self.gateway = gateway

    def apply(self, **sections):
        return apply(edits_in(sections), TESTS)

    def remove(self, section, name):
        return apply({section: {name: None}}, TESTS)

    def tool(self, transport, **settings):
        """Adds a tool, or replaces the one that `tool_id` names, and returns its id."""
        tool = {"tool_id": unique("tool"), "description": "For a test.", **settings}
        self.apply(tools=[tool | {"transport": transport}])
        return tool["tool_id"]

    def agent(self, *permissions, **settings):
        """Adds an agent with a key. A permission may be just a tool's id, to allow all of it."""
        name = settings.pop("name", None) or unique("agent")
        self.apply(agents=[{"name": name, **settings}], policies=[_policy(name, permissions)])
        return Agent(self.gateway, name, issue_key(AgentRow.objects.get(name=name), "tests"))

    def permit(self, agent, *permissions):
        """Replaces the agent's own policy."""
        self.apply(policies=[_policy(agent.name, permissions)])


def _policy(name, permissions):
    rules = [{"resource": p, "action": "*"} if isinstance(p, str) else p for p in permissions]
    return {"name": name, "principals": [f"agent:{name}"], "permissions": rules}
