import pytest

from tests.support.ops import unique


@pytest.fixture
def write(ops, backend):
    """write(name, *answers) is a tool that posts to /name."""

    def add(name, *answers, **settings):
        transport = backend.transport(f"/{name}", *answers, method="POST", max_retries=0)
        return ops.tool(transport, **settings)

    return add


@pytest.fixture
def workflow(ops):
    """workflow(*steps) gives its id, and an agent that may call it and all of its tools."""

    def add(*steps, tool_id=None, **settings):
        name = tool_id or unique("workflow")
        ops.apply(workflows=[{"tool_id": name, "steps": list(steps), **settings}])
        tools = [each["tool"] for step in steps for each in (step, step.get("undo")) if each]
        return name, ops.agent(name, *tools, acts_for=["user:*"])

    return add
