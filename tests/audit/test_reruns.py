import pytest

from tests.audit.support import LOG
from tests.support.backend import Answer
from tests.support.waiting import eventually


def rerun(staff, record):
    return staff.post(f"{LOG}{record['seq']}/rerun/", {})


def test_a_read_runs_again_as_its_caller_masked_and_on_record(gateway, ops, backend, auditor):
    transport = backend.transport("/", {"mail": "kim@example.com"})
    tool = ops.tool(transport, inject={"who": "user.id", "shop": "session.context.shop"})
    agent = ops.agent(acts_for=["user:*"])
    user = f"{agent.name}_user"
    grant = {"resource": tool, "action": "read"}
    principals = [f"agent:{agent.name}", f"user:{user}"]
    ops.apply(policies=[{"name": user, "principals": principals, "permissions": [grant]}])
    first = gateway.record(agent.session(user=user, context={"shop": "s1"}).call(tool, {"n": 1}))

    page = rerun(auditor, first)

    assert "Today's outcome is the same" in page.text
    assert "[masked]" in page.text
    assert "kim@example.com" not in page.html
    assert [each.query for each in backend.received] == [
        {"n": ["1"], "who": [user], "shop": ["s1"]}
    ] * 2
    [asked] = eventually(lambda: gateway.records(kind="rerun", tool_id=tool))
    assert (asked["author"], asked["original_call_id"]) == (auditor.user.username, first["call_id"])
    second = gateway.record(asked)
    assert (second["source"], second["user"]) == ("rerun", user)
    assert second["trace_id"] != first["trace_id"]


@pytest.mark.parametrize(
    ("today", "words", "sent"),
    [
        ({"field_filter": ["a"]}, "removed_fields", 2),
        ({"when": "false"}, '"status": "denied"', 1),
        ({"approval": True}, "would wait for a person", 1),
    ],
)
def test_it_runs_under_todays_policy(gateway, ops, backend, auditor, today, words, sent):
    tool = ops.tool(backend.transport("/", {"a": 1, "b": "old"}, {"a": 1, "b": "new value"}))
    agent = ops.agent(tool)
    first = gateway.record(agent.call(tool))
    ops.permit(agent, {"resource": tool, "action": "read", **today})
    page = rerun(auditor, first)
    assert words in page.text
    assert "new value" not in page.text
    assert len(backend.received) == sent
    assert not gateway.sql("SELECT 1 FROM executor_durablecall WHERE tool_id = %s", tool)


@pytest.mark.parametrize(
    ("then", "now", "arguments", "reason"),
    [
        ("POST", "POST", {}, "Only a read"),
        ("GET", "POST", {}, "no longer a read"),
        ("GET", "GET", {"q": "kim@example.com"}, "arguments were masked"),
        ("GET", None, {}, "has been removed"),
    ],
)
def test_what_cannot_be_repeated_is_not_sent(
    gateway, ops, backend, auditor, then, now, arguments, reason
):
    tool = ops.tool(backend.transport("/", method=then))
    first = gateway.record(ops.agent(tool).call(tool, arguments))
    if now:
        ops.tool(backend.transport("/", method=now), tool_id=tool)
    else:
        ops.remove("tools", tool)
    page = rerun(auditor, first)
    assert (page.status, len(backend.received)) == (409, 1)
    assert reason in page.text


def test_an_auditors_failing_reruns_do_not_suspend_the_agent(gateway, ops, backend, auditor):
    tool = ops.tool(backend.transport("/", Answer({}, 404)))
    agent = ops.agent(tool, runaway={"identical_failures": 3})
    first = gateway.record(agent.call(tool))
    for _ in range(3):
        rerun(auditor, first)
    outcomes = [agent.call(tool).outcome[1] for _ in range(3)]
    assert outcomes == ["backend_rejected", "backend_rejected", "agent_suspended"]
