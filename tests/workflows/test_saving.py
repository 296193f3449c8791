import pytest

from reach_core.specs import Invalid


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ([{"id": "a"}, {"id": "a"}], r"steps\[1\].id: 'a' appears twice"),
        ([{"id": "first", "needs": ["frist"]}], r"steps\[0\].needs: .* Did you mean 'first'"),
        ([{"id": "a", "needs": ["b"]}, {"id": "b", "arguments": "steps.a.data"}], "cycle: a, b"),
        ([{"id": "a", "arguments": {"env": "staging"}}], "arguments.env: .* text goes in quotes"),
        ([{"id": "a", "arguments": {"x": "steps.b.data"}}], "There is no step 'b'"),
        ([{"id": "a", "when": "1 + 1"}], r"steps\[0\].when: .* must give a bool"),
        ([{"id": "a", "undo": {"tool": "no_such_tool"}}], "undo.tool: There is no tool"),
    ],
)
def test_a_mistake_is_refused_with_its_place(write, workflow, steps, told):
    tool = write("a")

    with pytest.raises(Invalid, match=told):
        workflow(*({"tool": tool} | step for step in steps))


def test_a_workflow_cannot_call_itself_lose_a_tool_or_hide_a_write(ops, write, workflow):
    tool = write("a")
    inner, _ = workflow({"id": "a", "tool": tool})
    outer, _ = workflow({"id": "a", "tool": inner})

    with pytest.raises(Invalid, match="cannot call itself"):
        workflow({"id": "a", "tool": outer}, tool_id=inner)
    with pytest.raises(Invalid, match="There is no tool"):
        ops.remove("tools", tool)
    with pytest.raises(Invalid, match="is a read"):
        workflow({"id": "a", "tool": tool}, action="read")
