import threading

import pytest

from executor.durable import approvals, resolving
from executor.workflows import steering
from policies.keys import issue_key, revoke_key
from policies.models import Agent as AgentRow
from tests.reliability.test_long_jobs import events
from tests.support.backend import Answer
from tests.support.browser import staff_member
from tests.support.gateway import Agent
from tests.support.waiting import eventually

BUSY, BROKEN, REFUSES = Answer(None, 503), Answer(None, 500), Answer({"why": "no"}, 422)


def paths(backend):
    return [request.path[1:] for request in backend.received]


def paused(agent, started):
    eventually(lambda: "paused" in agent.follow(started, wait=0)["summary"])
    return started["call_id"]


def approval_of(gateway, started):
    waiting = (
        "SELECT id FROM executor_durablecall WHERE trace_id = %s AND state = 'awaiting_approval'"
    )
    return eventually(lambda: gateway.sql(waiting, started["trace_id"]))[0]["id"]


def test_steps_run_in_order_on_earlier_results_beneath_their_workflow(
    gateway, backend, write, workflow
):
    long_number = 123456789012345678901234
    name, agent = workflow(
        {"id": "last", "tool": write("last"), "arguments": {"key": "steps.first.data.key", "n": 5}},
        {
            "id": "first",
            "tool": write("first", {"key": "K1"}),
            "arguments": {"a": "args.a", "b": "args.b"},
        },
        {"id": "never", "tool": write("never"), "when": "steps.first.data.key == 'other'"},
        result='{"key": steps.first.data.key, "never": steps.never.status}',
    )

    reply = agent.call(name, {"a": long_number})

    assert (reply.outcome, reply["data"]) == ((200, "success"), {"key": "K1", "never": "skipped"})
    assert [request.json for request in backend.received] == [
        {"a": long_number},
        {"key": "K1", "n": 5},
    ]
    gateway.record(reply)
    steps = gateway.records(parent_id=reply["call_id"], kind="call", trace_id=reply["trace_id"])
    assert [(step["step"], step["agent"]) for step in steps] == [
        ("first", agent.name),
        ("last", agent.name),
    ]


def test_reads_and_steps_that_need_nothing_run_side_by_side(ops, backend, write, workflow):
    barrier = threading.Barrier(3, timeout=15)
    read = ops.tool(backend.transport("/read", lambda request: barrier.wait()))
    free = write("free", lambda request: barrier.wait())
    name, agent = workflow(
        {"id": "a", "tool": read}, {"id": "b", "tool": read}, {"id": "c", "tool": free, "needs": []}
    )

    assert sorted(agent.call(name)["data"].values()) == [0, 1, 2]


def test_a_workflow_grants_nothing_and_a_failure_undoes_in_reverse(ops, backend, write, workflow):
    steps = [
        {"id": name, "tool": write(name, {"id": name})}
        | {"undo": {"tool": write(f"un{name}"), "arguments": f"steps.{name}.data"}}
        for name in "abc"
    ]
    name, agent = workflow(*steps)
    ops.permit(agent, name, *(s["tool"] for s in steps[:2]), *(s["undo"]["tool"] for s in steps))

    reply, again = (agent.call(name, idempotency_key="k") for _ in range(2))

    assert reply.outcome == again.outcome == (403, "permission_denied")
    assert "Undone: a, b." in reply["summary"]
    assert paths(backend) == ["a", "b", "unb", "una"]
    assert backend.received[-1].json == {"id": "a"}


@pytest.mark.parametrize(
    ("answers", "retries", "outcome", "requests"),
    [
        ([BUSY, BUSY, {}], 2, (200, "success"), 3),
        ([BUSY], 1, (424, "step_failed"), 2),
        ([REFUSES, {}], 2, (424, "backend_rejected"), 1),
    ],
)
def test_a_step_is_retried_only_when_nothing_happened(
    backend, write, workflow, answers, retries, outcome, requests
):
    name, agent = workflow(
        {"id": "a", "tool": write("a", *answers, safe_to_retry=[503]), "retries": retries}
    )

    assert (agent.call(name).outcome, len(backend.received)) == (outcome, requests)


@pytest.mark.parametrize(
    ("steer", "expected"),
    [
        (lambda call, step, user: steering.resume(call, user), ["a", "b"]),
        (lambda call, step, user: steering.retry(call, user, "a"), ["a", "a", "b"]),
        (lambda call, step, user: resolving.resolve(step, user, happened=True), ["a", "b"]),
        (lambda call, step, user: resolving.resolve(step, user, happened=False), ["a", "a", "b"]),
    ],
)
def test_an_unknown_write_pauses_it_until_a_person_says(backend, write, workflow, steer, expected):
    name, agent = workflow(
        {"id": "a", "tool": write("a", BROKEN, {}), "retries": 3}, {"id": "b", "tool": write("b")}
    )
    started = agent.call(name, wait=0)
    call_id = paused(agent, started)
    assert paths(backend) == ["a"]

    steer(call_id, backend.received[0].headers["X-Request-ID"], staff_member("Ops"))

    assert (agent.follow(started).outcome, paths(backend)) == ((200, "success"), expected)


def test_with_on_failure_pause_ops_can_retry_a_failed_step_and_an_auditor_cannot(
    backend, write, workflow
):
    name, agent = workflow({"id": "a", "tool": write("a", REFUSES, {})}, on_failure="pause")
    started = agent.call(name, wait=0)
    call_id = paused(agent, started)

    with pytest.raises(steering.DurableCall.DoesNotExist):
        steering.retry(call_id, staff_member("Auditor"))
    steering.retry(call_id, staff_member("Ops"))

    assert (agent.follow(started).outcome, paths(backend)) == ((200, "success"), ["a", "a"])


def test_it_waits_for_approval_outlives_its_key_and_keeps_its_definition(
    gateway, ops, backend, write, workflow
):
    guarded, after = write("guarded"), write("after", inject={"by": "user.id"})
    name, agent = workflow({"id": "a", "tool": guarded}, {"id": "b", "tool": after})
    ops.permit(agent, name, after, {"resource": guarded, "action": "write", "approval": True})
    rule = {"resource": [name, guarded, after], "action": "*"}
    ops.apply(policies=[{"name": name, "principals": [f"user:{name}"], "permissions": [rule]}])
    started = agent.session(user=name).call(name)
    assert started.outcome == (202, "awaiting_approval")

    row = AgentRow.objects.get(name=agent.name)
    revoke_key(row.keys.get(), "tests")
    workflow({"id": "other", "tool": write("other")}, tool_id=name)
    approvals.approve(approval_of(gateway, started), staff_member("Approver"))

    again = Agent(gateway, agent.name, issue_key(row, "tests")).session(user=name)
    assert again.follow(started).outcome == (200, "success")
    assert (paths(backend), backend.received[1].json) == (["guarded", "after"], {"by": name})


@pytest.mark.parametrize("ending", ["cancelled", "rejected", "step_failed"])
def test_stopping_it_withdraws_the_waiting_step_and_undoes_the_rest(
    gateway, ops, backend, write, workflow, ending
):
    first, undo, guarded = write("a"), write("una"), write("guarded")
    name, agent = workflow(
        {"id": "a", "tool": first, "undo": {"tool": undo}},
        {"id": "b", "tool": guarded},
        timeout_seconds=3 if ending == "step_failed" else 60,
    )
    ops.permit(agent, name, first, undo, {"resource": guarded, "action": "write", "approval": True})
    started = agent.call(name)
    waiting = approval_of(gateway, started)

    if ending == "cancelled":
        agent.post(f"/api/v1/calls/{started['call_id']}/cancel")
    elif ending == "rejected":
        approvals.reject(waiting, staff_member("Approver"), "Not today.")

    assert agent.follow(started)["error"]["code"] == ending
    assert paths(backend) == ["a", "una"]
    assert gateway.record({"call_id": waiting})["status"] in ("cancelled", "denied")


def test_a_steps_filter_holds_for_the_workflows_result_now_and_later(ops, write, workflow):
    tool = write("a", {"id": 1, "name": "N", "phone": "P"})
    inner, _ = workflow({"id": "a", "tool": tool})
    outer, agent = workflow({"id": "inner", "tool": inner})

    def keep(*fields):
        ops.permit(
            agent, outer, inner, {"resource": tool, "action": "write", "field_filter": fields}
        )

    keep("id", "name")
    reply = agent.call(outer)
    assert reply["data"] == agent.follow(reply)["data"] == {"inner": {"a": {"id": 1, "name": "N"}}}
    keep("id")
    assert (agent.follow(reply).outcome, agent.follow(reply)["data"]) == ((200, "success"), None)


def test_a_step_may_be_a_long_job(ops, backend, workflow):
    backend.on("/status", {"status": "success", "data": 7})
    accepted = Answer(None, 202, {"Location": "/status"})
    job = {"method": "POST", "async": "poll", "poll": {"interval_seconds": 0.1}}
    name, agent = workflow({"id": "a", "tool": ops.tool(backend.transport("/", accepted, **job))})

    assert agent.call(name)["data"] == {"a": 7}


@pytest.mark.parametrize(("result", "more"), [(None, True), ("steps.a", True), ("steps.b", False)])
def test_its_result_says_when_a_step_that_it_uses_was_cut(ops, write, workflow, result, more):
    cut, whole = write("a", [1, 2, 3]), write("b", [1])
    name, agent = workflow({"id": "a", "tool": cut}, {"id": "b", "tool": whole}, result=result)
    ops.permit(agent, name, {"resource": [cut, whole], "action": "write", "max_rows": 2})

    reply = agent.call(name)

    assert (reply["status"], (reply["truncated"] or {}).get("more", False)) == ("success", more)


def test_each_change_of_a_step_is_a_numbered_event(write, workflow):
    name, agent = workflow({"id": "a", "tool": write("a")}, {"id": "b", "tool": write("b")})

    *progress, (_, last, _) = events(agent, agent.call(name, wait=0))

    assert [(number, *event["data"].values()) for number, _, event in progress] == [
        ("1", "a", "running"),
        ("2", "a", "success"),
        ("3", "b", "running"),
        ("4", "b", "success"),
    ]
    assert last == "result"
