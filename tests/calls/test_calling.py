import pytest

from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import at_once

ORDER = {"status": "shipped", "phone": "13800138000", "items": [{"sku": "S1", "cost": 3}]}
ORDER_NO = {
    "type": "object",
    "properties": {"order_no": {"type": "string"}},
    "required": ["order_no"],
}
LANES = pytest.mark.parametrize("lane", ["worker", "inline"])


@LANES
def test_a_read_is_run_filtered_summarised_and_recorded(gateway, ops, backend, lane):
    tool = ops.tool(
        backend.transport("/orders/{order_no}", ORDER),
        input_schema=ORDER_NO,
        summary="Order {order_no} is {status}",
        lane=lane,
    )
    agent = ops.agent({"resource": tool, "field_filter": ["status", "items.sku"]})

    reply = agent.call(tool, {"order_no": "A1001"})

    assert reply.http_status == 200
    assert reply == {
        "call_id": reply["call_id"],
        "trace_id": reply["trace_id"],
        "tool_id": tool,
        "status": "success",
        "summary": "Order A1001 is shipped",
        "data": {"status": "shipped", "items": [{"sku": "S1"}]},
        "truncated": None,
        "error": None,
        "duration_ms": reply["duration_ms"],
    }
    assert [request.target for request in backend.received] == ["/orders/A1001"]
    record = gateway.record(reply)
    assert (record["agent"], record["tool_id"], record["status"]) == (agent.name, tool, "success")
    assert record["rules"] == [f"{agent.name}#1"]
    assert record["arguments"] == {"order_no": "A1001"}
    assert record["result"] == reply["data"]
    assert record["removed_fields"] == ["items.cost", "phone"]
    assert len(record["attempts"]) == 1


def test_a_write_reaches_the_backend_once_with_its_injected_argument(gateway, ops, backend):
    tool = ops.tool(
        backend.transport("/orders", Answer({"id": 7}, 201), method="POST"),
        inject={"requested_by": "agent.name"},
    )
    agent = ops.agent(tool)

    reply = agent.call(tool, {"sku": "S1"})
    forged = agent.call(tool, {"sku": "S1", "Requested_By": "boss"})

    assert (reply.outcome, reply["data"]) == ((200, "success"), {"id": 7})
    assert forged.outcome == (400, "invalid_arguments")
    assert [request.json for request in backend.received] == [
        {"sku": "S1", "requested_by": agent.name}
    ]
    assert gateway.record(reply)["status"] == "success"


@pytest.mark.parametrize(
    ("lane", "method"), [("worker", "GET"), ("inline", "GET"), ("worker", "POST")]
)
def test_a_call_that_outlasts_its_wait_answers_202_and_can_be_polled(ops, backend, lane, method):
    tool = ops.tool(backend.transport("/slow", backend.hang, method=method), lane=lane)
    agent, stranger = ops.agent(tool), ops.agent(tool)

    started = agent.call(tool, wait=0.1)

    assert started.outcome == (202, "pending")
    assert agent.follow(started, wait=0).outcome == (202, "pending")
    backend.released.set()
    assert agent.follow(started)["data"] == {"released": True}
    assert stranger.follow(started, wait=0).outcome == (404, "unknown_call")


def test_a_stored_result_is_authorised_and_filtered_again_when_it_is_read(ops, backend):
    tool = ops.tool(backend.transport("/order", ORDER))
    agent = ops.agent(tool)
    reply = agent.call(tool)
    assert agent.follow(reply)["data"] == ORDER

    ops.permit(agent, {"resource": tool, "field_filter": ["status"]})
    assert agent.follow(reply)["data"] == {"status": "shipped"}

    ops.permit(agent)
    withdrawn = agent.follow(reply)
    assert (withdrawn.outcome, withdrawn["data"]) == ((403, "permission_denied"), None)


def test_a_rate_limit_is_exact_across_processes_and_counts_for_each_agent(gateway, ops, backend):
    tool, group = ops.tool(backend.transport()), unique("group")
    first, second = ops.agent(groups=[group]), ops.agent(groups=[group])
    rule = {"resource": tool, "rate_limit": "6/min"}
    ops.apply(policies=[{"name": group, "principals": [f"group:{group}"], "permissions": [rule]}])

    replies = at_once(12, lambda _: first.call(tool))

    refused = [reply for reply in replies if reply.outcome == (429, "rate_limited")]
    assert (len(refused), len(backend.received)) == (6, 6)
    assert 40 < int(refused[0].response.headers["Retry-After"]) <= 60
    assert gateway.record(refused[0])["error_code"] == "rate_limited"
    assert second.call(tool).outcome == (200, "success")


def test_a_tool_without_a_grant_looks_like_one_that_does_not_exist(ops, backend):
    stem = unique("order")
    allowed = ops.tool(backend.transport(), tool_id=f"{stem}_query")
    hidden = ops.tool(backend.transport(), tool_id=f"{stem}_queue")
    private = ops.tool(backend.transport(), visibility="private")
    agent = ops.agent(allowed, private)

    refused, misspelt = agent.call(hidden), agent.call(f"{stem}_qeury")

    assert refused.outcome == misspelt.outcome == (404, "unknown_tool")
    assert allowed in misspelt["error"]["message"]
    assert hidden not in misspelt["error"]["message"]
    assert [tool["tool_id"] for tool in agent.get("/api/v1/tools")["results"]] == [allowed]
    assert agent.call(private).outcome == (200, "success")
