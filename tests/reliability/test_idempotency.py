import pytest

from tests.support.backend import Answer, Backend
from tests.support.waiting import at_once, eventually, free_port

KEY = {"Idempotency-Key": "order-1"}


def write(backend, *answers, **settings):
    return backend.transport("/orders", *answers, method="POST", **settings)


def test_one_key_runs_once_however_many_calls_race_for_it(gateway, ops, backend):
    tool = ops.tool(write(backend, {"id": 1}, {"id": 2}))
    agent = ops.agent(tool)

    replies = at_once(16, lambda _: agent.call(tool, {"sku": "S1"}, KEY))

    assert {(reply.outcome, reply["call_id"], reply["data"]["id"]) for reply in replies} == {
        ((200, "success"), replies[0]["call_id"], 1)
    }
    assert len(backend.received) == 1
    assert gateway.record(replies[0])["status"] == "success"
    eventually(lambda: len(gateway.records(call_id=replies[0]["call_id"], kind="replay")) == 15)


def test_a_repeat_waits_for_the_first_call_while_it_runs(ops, backend):
    tool = ops.tool(write(backend, backend.hang))
    agent = ops.agent(tool)
    first = agent.call(tool, headers=KEY, wait=0)

    def repeat_or_release(position):
        if position == 0:
            return agent.call(tool, headers=KEY)
        assert agent.call(tool, headers=KEY, wait=0.3).outcome == (202, "pending")
        return backend.released.set()

    repeat, _ = at_once(2, repeat_or_release)

    assert (repeat["call_id"], repeat["data"]) == (first["call_id"], {"released": True})
    assert len(backend.received) == 1


def test_a_key_is_bound_to_its_arguments_but_not_to_their_order(ops, backend):
    tool = ops.tool(write(backend), inject={"call": "call.id"})
    agent = ops.agent(tool)
    agent.call(tool, {"a": 1, "b": 2}, KEY)

    assert agent.call(tool, {"b": 2, "a": 1}, KEY).outcome == (200, "success")
    assert agent.call(tool, {"a": 1, "b": 3}, KEY).outcome == (422, "idempotency_mismatch")
    assert len(backend.received) == 1


def test_a_key_belongs_to_one_agent_user_and_tool(ops, backend):
    tool, other_tool = (ops.tool(write(backend), idempotency={}) for _ in range(2))
    agent, other_agent = ops.agent(tool, other_tool), ops.agent(tool)

    for caller, called in [(agent, tool), (agent, other_tool), (other_agent, tool)] * 2:
        assert caller.call(called, headers=KEY).outcome == (200, "success")

    assert len({request.headers["Idempotency-Key"] for request in backend.received}) == 3
    assert len(backend.received) == 3


def test_a_replay_is_authorised_and_filtered_as_of_now(ops, backend):
    tool = ops.tool(write(backend, {"id": 1, "cost": 9}))
    agent = ops.agent(tool)
    assert agent.call(tool, headers=KEY)["data"] == {"id": 1, "cost": 9}

    ops.permit(agent, {"resource": tool, "action": "write", "field_filter": ["id"]})
    assert agent.call(tool, headers=KEY)["data"] == {"id": 1}
    ops.permit(agent, tool, {"resource": tool, "allowed": False})
    assert agent.call(tool, headers=KEY).outcome == (403, "permission_denied")


def test_a_call_that_never_ran_does_not_use_up_its_key(ops):
    port = free_port()
    transport = {"type": "http", "url": f"http://127.0.0.1:{port}", "method": "POST"}
    tool = ops.tool(transport | {"max_retries": 0}, input_schema={"required": ["sku"]})
    agent = ops.agent(tool)

    assert agent.call(tool, {}, KEY).outcome == (400, "invalid_arguments")
    assert agent.call(tool, {"sku": "S1"}, KEY).outcome == (502, "backend_failed")
    backend = Backend(port)
    assert agent.call(tool, {"sku": "S1"}, KEY).outcome == (200, "success")
    backend.stop()


@pytest.mark.parametrize(("status", "code"), [(422, "backend_rejected"), (500, "outcome_unknown")])
def test_a_failure_that_reached_the_backend_is_replayed(ops, backend, status, code):
    tool = ops.tool(write(backend, Answer(None, status), {"id": 1}))
    agent = ops.agent(tool)

    assert [agent.call(tool, headers=KEY).outcome for _ in range(2)] == [(424, code)] * 2
    assert len(backend.received) == 1


def test_a_tool_can_name_its_header_require_a_key_and_take_the_request_id(ops, backend):
    setting = {"key": "X-Dedupe", "source": "request_id", "required": True}
    tool = ops.tool(write(backend), idempotency=setting)
    agent = ops.agent(tool)

    refused = agent.call(tool)
    for headers in [{"x-dedupe": "a"}, {"X-Request-ID": "b"}] * 2:
        assert agent.call(tool, headers=headers).outcome == (200, "success")

    assert refused.outcome == (400, "invalid_request")
    assert "X-Dedupe" in refused["error"]["hint"]
    assert len({request.headers["X-Dedupe"] for request in backend.received}) == 2
    assert len(backend.received) == 2


def test_calls_that_wait_for_approval_are_one_call_only_if_their_keys_agree(ops, backend):
    tool = ops.tool(backend.transport("/", method="POST"))
    agent = ops.agent({"resource": tool, "action": "write", "approval": True})

    ids = [agent.call(tool, idempotency_key=key)["call_id"] for key in ("a", "a", None, None, "b")]

    assert [ids.index(each) for each in ids] == [0, 0, 2, 2, 4]
