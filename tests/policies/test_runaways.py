from collections import Counter

import pytest

from tests.support.backend import Answer
from tests.support.waiting import eventually

SUSPENDED, SUCCESS = (403, "agent_suspended"), (200, "success")


def outcomes(agent, tool, count, arguments=lambda number: {}):
    """Of that many calls, made in batches for speed."""
    found = Counter()
    for start in range(0, count, 25):
        calls = [{"tool_id": tool, "arguments": arguments(start + n)} for n in range(25)]
        for reply in agent.post("/api/v1/calls", {"calls": calls})["results"]:
            found[(reply["error"] or {}).get("code", "success")] += 1
    return found


def test_by_default_identical_failures_stop_an_agent_within_a_hundred(ops, operator, backend):
    failing, fine = (
        ops.tool(backend.transport("/x", Answer(status=404))),
        ops.tool(backend.transport()),
    )
    agent, other = ops.agent(failing, fine), ops.agent(fine)

    codes = [agent.call(failing)["error"]["code"] for _ in range(100)]

    assert codes == ["backend_rejected"] * 80 + ["agent_suspended"] * 20
    assert (agent.call(fine).outcome, other.call(fine).outcome) == (SUSPENDED, SUCCESS)
    reason = eventually(lambda: operator.get(f"agents/{agent.name}")["state"]["suspended_reason"])
    assert reason == f"one call of {failing} failed 80 times"
    ops.apply(agents=[{"name": agent.name, "description": "Applying does not resume it."}])
    assert agent.call(fine).outcome == SUSPENDED
    operator.post(f"agents/{agent.name}/resume")
    assert agent.call(failing).outcome == (424, "backend_rejected")
    assert agent.call(fine).outcome == SUCCESS


def test_by_default_a_loop_in_one_session_is_stopped_and_a_busy_agent_is_not(ops, backend):
    tool = ops.tool(backend.transport(), lane="inline")
    agent = ops.agent(tool)

    assert outcomes(agent, tool, 525) == {"success": 525}
    assert outcomes(agent.session(), tool, 525) == {"success": 500, "agent_suspended": 25}


@pytest.mark.parametrize("status", [500, 503, 429, 401])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_an_agent_whose_backend_is_down_is_left_alone(ops, backend, method, status):
    down = backend.transport("/x", Answer(status=status), method=method, max_retries=0)
    tool = ops.tool(down)
    session = ops.agent(tool, runaway={"identical_failures": 2, "identical_calls": 2}).session()

    assert SUSPENDED not in [session.call(tool).outcome for _ in range(7)]


def test_polling_or_repeating_a_waiting_call_is_no_loop(ops, backend):
    tool = ops.tool(backend.transport())
    limits = {"identical_calls": 2, "max_calls": "2/min"}
    session = ops.agent({"resource": tool, "approval": True}, runaway=limits).session()
    waiting = session.call(tool)

    replies = [each for _ in range(4) for each in (session.follow(waiting, 0), session.call(tool))]

    assert {reply.outcome for reply in replies} == {(202, "awaiting_approval")}


def test_failures_count_only_in_a_row(ops, backend):
    tool = ops.tool(backend.transport())
    agent = ops.agent(tool, runaway={"failures_in_a_row": 3})

    asked = ["a", "b", tool, "c", "d", tool, "e", "f", "g", tool]

    statuses = [agent.call(each).http_status for each in asked]

    assert statuses == [404, 404, 200] * 2 + [404, 404, 404, 403]


def test_too_many_calls_in_a_window_suspend(ops, backend):
    tool = ops.tool(backend.transport())
    agent = ops.agent(tool, runaway={"max_calls": "3/h"})

    assert [agent.call(tool, {"n": n}).outcome for n in range(4)] == [SUCCESS] * 3 + [SUSPENDED]


def test_a_runaways_calls_can_go_to_approval_instead(gateway, ops, operator, approver, backend):
    tool = ops.tool(backend.transport())
    agent = ops.agent(tool, runaway={"max_calls": "1/h", "then": "approval"})

    first, second = agent.call(tool), agent.call(tool)
    approver.post(f"approvals/{second['call_id']}/approve")

    assert (first.outcome, second.outcome) == (SUCCESS, (202, "awaiting_approval"))
    assert agent.follow(second).outcome == SUCCESS
    assert gateway.record(second)["timings"]["approval_ms"] > 0
    operator.post(f"agents/{agent.name}/resume")
    assert agent.call(tool).outcome == SUCCESS


@pytest.mark.parametrize("section", ["agents", "tools"])
def test_a_kill_switch_holds_until_it_is_switched_back(ops, operator, backend, section):
    tool = ops.tool(backend.transport())
    agent = ops.agent(tool, runaway={"identical_failures": 2})
    path = f"{section}/{agent.name if section == 'agents' else tool}"

    assert operator.post(f"{path}/switch-off")["state"]["switched_off"]
    operator.patch(path, {"description": "An edit does not switch it on."})
    assert [agent.call(tool).http_status for _ in range(3)] == [403] * 3
    assert not backend.received
    operator.post(f"{path}/switch-on")
    eventually(lambda: agent.call(tool).outcome == SUCCESS)
