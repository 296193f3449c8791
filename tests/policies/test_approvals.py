from types import SimpleNamespace

import pytest

from registry.models import Tool
from tests.support.backend import HANG_UP
from tests.support.ops import unique
from tests.support.staff import Manager
from tests.support.waiting import at_once, eventually

WAITING, SUCCESS = (202, "awaiting_approval"), (200, "success")
REFUND = {"amount": 123456789012345678901234, "phone": "13800138000"}


@pytest.fixture
def refund(ops, backend):
    """A write that needs approval over 100, and one call of it that waits."""
    transport = backend.transport("/refund", {"done": True}, method="POST")
    tool = ops.tool(transport)
    rule = {"resource": tool, "action": "write"}
    agent = ops.agent(rule, rule | {"when": "args.amount > 100", "approval": True}, acts_for="*")
    reply = agent.call(tool, REFUND)
    path = f"approvals/{reply['call_id']}"
    return SimpleNamespace(tool=tool, transport=transport, agent=agent, reply=reply, path=path)


def test_a_call_waits_and_runs_once_however_many_approve(gateway, refund, approver, backend):
    assert refund.reply.outcome == WAITING
    assert approver.get(refund.path)["arguments"] == REFUND
    assert not backend.received

    clicks = at_once(6, lambda _: approver.post(f"{refund.path}/approve", {"reason": "Fine."}))

    assert sorted(click.http_status for click in clicks) == [200] + [409] * 5
    assert refund.agent.follow(refund.reply)["data"] == {"done": True}
    assert [request.json for request in backend.received] == [REFUND]
    gateway.record(refund.reply)
    wait, approval, _ = gateway.records(call_id=refund.reply["call_id"])
    assert (wait["kind"], approval["status"]) == ("wait", "approved")
    assert (approval["author"], approval["reason"]) == (approver.user.username, "Fine.")
    assert refund.agent.call(refund.tool, {"amount": 5}).outcome == SUCCESS
    assert refund.agent.call(refund.tool, REFUND).outcome == WAITING


def test_the_agent_receives_the_reason_for_a_rejection(refund, approver, backend):
    assert approver.post(f"{refund.path}/reject", {"reason": "太多了\0"}).http_status == 200

    reply = refund.agent.follow(refund.reply)

    assert reply.outcome == (403, "rejected")
    assert "太多了" in reply["error"]["message"]
    assert approver.post(f"{refund.path}/approve").outcome == (409, "conflict")
    assert not backend.received


def test_a_repeat_joins_the_waiting_call_and_other_arguments_do_not(refund, approver):
    repeats = at_once(4, lambda _: refund.agent.call(refund.tool, dict(reversed(REFUND.items()))))
    other = refund.agent.call(refund.tool, {"amount": 101})

    assert {reply["call_id"] for reply in repeats} == {refund.reply["call_id"]}
    listed = approver.get("approvals", tool=refund.tool)["results"]
    assert [each["call_id"] for each in listed] == [other["call_id"], refund.reply["call_id"]]


def test_an_approval_is_for_that_version_of_the_tool(ops, refund, approver, backend):
    ops.tool(refund.transport | {"url": f"{backend.url}/other"}, tool_id=refund.tool)

    assert "has changed" in approver.post(f"{refund.path}/approve")["error"]["message"]
    assert approver.post(f"{refund.path}/reject").http_status == 200
    assert not backend.received


@pytest.mark.parametrize("change", ["deny", "switch off"])
def test_the_rules_are_asked_again_when_it_runs(ops, refund, approver, operator, backend, change):
    if change == "deny":
        ops.permit(refund.agent, refund.tool, {"resource": refund.tool, "allowed": False})
    else:
        operator.post(f"agents/{refund.agent.name}/switch-off")

    approver.post(f"{refund.path}/approve")

    assert refund.agent.follow(refund.reply)["status"] == "denied"
    assert not backend.received


def test_an_approval_expires(ops, approver, backend):
    tool = ops.tool(backend.transport(), approval_seconds=0.2)
    agent = ops.agent({"resource": tool, "approval": True})
    reply = agent.call(tool)

    assert "expired" in agent.follow(reply)["error"]["message"]
    assert approver.post(f"approvals/{reply['call_id']}/approve").http_status == 409
    assert not backend.received


def test_a_cancelled_call_cannot_be_approved(refund, approver):
    refund.agent.post(f"/api/v1/calls/{refund.reply['call_id']}/cancel")

    assert approver.post(f"{refund.path}/approve").http_status == 409


def test_it_outlives_its_session_and_its_own_user_cannot_give_it(gateway, ops, approver, backend):
    own = Manager.of(gateway, superuser=True)
    user, tool = own.user.username.upper(), ops.tool(backend.transport())
    grant = {"name": user, "principals": f"user:{user}", "permissions": {"resource": tool}}
    ops.apply(policies=[grant])
    agent = ops.agent({"resource": tool, "approval": True}, acts_for="*")
    session = agent.session(user=user, ttl_seconds=2.5)
    reply = session.call(tool)
    eventually(lambda: session.follow(reply, 0).http_status == 401)

    assert own.post(f"approvals/{reply['call_id']}/approve").outcome == (403, "permission_denied")
    assert approver.post(f"approvals/{reply['call_id']}/approve").http_status == 200
    assert agent.session(user=user).follow(reply).outcome == SUCCESS


def test_only_those_with_the_right_on_that_tool_see_or_decide(
    gateway, ops, refund, operator, auditor
):
    def approving(tool):
        return Manager.of(gateway, on_objects=[("approve_tool", Tool.objects.get(name=tool))])

    for stranger in (operator, auditor, approving(ops.tool(refund.transport))):
        assert stranger.get("approvals")["results"] == []
        assert stranger.get(refund.path).http_status == 404
        assert stranger.post(f"{refund.path}/approve").http_status == 404
        assert stranger.post(f"{refund.path}/reject").http_status == 404
    assert approving(refund.tool).post(f"{refund.path}/approve").http_status == 200


def test_the_trace_so_far_shows_the_content_only_of_ones_own_tools(gateway, ops, approver, backend):
    lookup, pay = (ops.tool(backend.transport("/", {"due": 7})) for _ in range(2))
    session = ops.agent(lookup, {"resource": pay, "approval": True}).session()
    gateway.record(session.call(lookup))
    path = f"approvals/{session.call(pay)['call_id']}"
    payer = Manager.of(gateway, on_objects=[("approve_tool", Tool.objects.get(name=pay))])

    [whole], [outline] = approver.get(path)["trace"], payer.get(path)["trace"]

    assert whole["details"]["result"] == {"due": 7}
    assert (outline["tool_id"], outline["details"]) == (lookup, None)


@pytest.mark.parametrize("happened", [True, False])
def test_once_an_unknown_write_is_resolved_a_replay_tells_the_truth(
    gateway, ops, operator, auditor, backend, happened
):
    tool = ops.tool(backend.transport("/", HANG_UP, {"n": 2}, method="POST"), resource=unique())
    agent, key = ops.agent(tool), {"Idempotency-Key": "k"}
    lost = agent.call(tool, headers=key)
    path, found = f"calls/{lost['call_id']}/resolve", {"happened": happened, "note": "I looked."}
    assert lost.outcome == (424, "outcome_unknown")
    assert len(operator.get("calls", status="unresolved", tool=tool)["results"]) == 1

    assert auditor.post(path, found).http_status == 404
    assert [operator.post(path, found).http_status for _ in range(2)] == [200, 409]

    assert agent.follow(lost)["status"] == ("success" if happened else "error")
    again = agent.call(tool, headers=key)
    assert (again.outcome, again["call_id"] == lost["call_id"]) == (SUCCESS, happened)
    assert len(backend.received) == (1 if happened else 2)
    assert operator.get("calls", status="unresolved", tool=tool)["results"] == []
    [record] = eventually(lambda: gateway.records(call_id=lost["call_id"], kind="resolution"))
    assert (record["author"], record["happened"]) == (operator.user.username, happened)
