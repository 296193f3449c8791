"""What a process keeps, and what it lets go, when the configuration changes."""

import gc
import weakref

from executor import snapshot
from policies.rulebook import Subject
from tests.support.ops import unique


def test_a_connectors_change_reaches_its_tools_and_leaves_others_compiled(ops, backend):
    moved, other = unique("moved"), unique("other")
    backend.on("*", lambda request: {"path": request.path})
    ops.apply(connectors={n: {"type": "http", "base_url": backend.url} for n in (moved, other)})
    tools = [ops.tool({"connector": name, "path": "/a"}) for name in (moved, other)]
    agent = ops.agent(*tools)
    assert [agent.call(tool)["data"]["path"] for tool in tools] == ["/a", "/a"]
    untouched = snapshot.refresh().tools[tools[1]]

    ops.apply(connectors={moved: {"type": "http", "base_url": f"{backend.url}/new"}})

    assert [agent.call(tool)["data"]["path"] for tool in tools] == ["/new/a", "/a"]
    assert snapshot.refresh().tools[tools[1]] is untouched


def test_a_snapshot_is_freed_without_the_cycle_collector(ops, backend):
    tool = ops.tool(backend.transport())
    subject = Subject((f"agent:{ops.agent(tool).name}",))
    config = snapshot.Snapshot("", snapshot.refresh().rows, {}, None)
    [listed] = [each for each in config.listed_tools(subject) if each.tool_id == tool]
    assert config.rulebook.decide(subject, listed, dict).allowed
    assert listed.for_models.schema and not listed.argument_faults({})
    parts = [weakref.ref(part) for part in (config, config.rulebook, listed)]

    gc.disable()
    try:
        del config, listed
        assert [part() for part in parts] == [None] * 3
    finally:
        gc.enable()
