"""What a workflow that stops tells its caller, and what it leaves behind."""

import time

from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import eventually

REFUSES = Answer({"why": "no"}, 422)


def test_what_stands_of_an_inner_workflow_is_told_by_the_outer_one(ops, write, workflow):
    done, refused = write("a"), write("b", REFUSES)
    inner, _ = workflow({"id": "a", "tool": done}, {"id": "b", "tool": refused})
    outer, agent = workflow({"id": "inner", "tool": inner})
    ops.permit(agent, outer, inner, done, refused)

    assert "May have taken effect: inner." in agent.call(outer)["summary"]


def test_a_job_that_was_cut_short_may_have_taken_effect_and_a_read_has_not(ops, backend, workflow):
    job = backend.transport("/job", Answer(None, 202), method="POST", **{"async": "callback"})
    name, agent = workflow(
        {"id": "look", "tool": ops.tool(backend.transport("/look"))},
        {"id": "deploy", "tool": ops.tool(job)},
    )
    started = agent.call(name, wait=0)
    eventually(lambda: len(backend.received) == 2)

    agent.post(f"/api/v1/calls/{started['call_id']}/cancel")

    summary = "The workflow was cancelled. May have taken effect: deploy."
    assert agent.follow(started)["summary"] == summary


def test_a_failed_workflow_waits_to_learn_of_a_write_only_until_its_deadline(write, workflow):
    name, agent = workflow(
        {"id": "a", "tool": write("a", Answer(None, 500))},
        {"id": "b", "tool": write("b", REFUSES), "needs": []},
        timeout_seconds=3,
    )

    reply = agent.call(name, wait=20)

    assert reply.outcome == (424, "step_failed")
    assert "May have taken effect: a." in reply["summary"]


def test_steps_borrow_their_workflows_lock_and_others_wait_for_it(ops, backend, write, workflow):
    lock = f'"{unique()}"'
    slow, quick = write("slow", backend.hang, lock=lock), write("quick", lock=lock)
    other = write("other", lock=lock)
    name, agent = workflow({"id": "a", "tool": slow}, {"id": "b", "tool": quick}, lock=lock)
    outsider = ops.agent(other)
    started = agent.call(name, wait=0)
    eventually(lambda: backend.received)
    waiting = outsider.call(other, wait=0)

    backend.released.set()

    assert agent.follow(started).outcome == outsider.follow(waiting).outcome == (200, "success")
    assert [request.path for request in backend.received] == ["/slow", "/quick", "/other"]


def test_a_step_that_was_never_answered_keeps_the_lock_only_until_its_own_deadline(
    gateway, backend, write, workflow
):
    lock = f'"{unique()}"'
    silent = write("a", backend.hang, lock=lock, timeout_seconds=2)
    name, agent = workflow({"id": "a", "tool": silent}, lock=lock)
    started = agent.call(name, wait=0)
    eventually(lambda: "paused" in agent.follow(started, wait=0)["summary"])

    agent.post(f"/api/v1/calls/{started['call_id']}/cancel")

    step = backend.received[0].headers["X-Request-ID"]
    [held] = gateway.sql("SELECT expires_at FROM executor_lock WHERE holder = %s", step)
    assert held["expires_at"] < time.time() + 5
