"""Shaping and paging, through the running gateway."""

import re

import pytest

from executor.shaping import count_tokens
from tests.support.backend import Answer
from tests.support.ops import unique

ORDERS = [{"id": n, "phone": "13800138000", "note": f"Order number {n}"} for n in range(700)]


def pages(agent, reply, **query):
    page = agent.get(f"/api/v1/calls/{reply['call_id']}/result", **query)
    yield page
    while page["next"]:
        page = agent.get(page["next"])
        yield page


@pytest.fixture
def orders(ops, backend):
    return ops.tool(backend.transport("/orders", {"orders": ORDERS, "total": 700}))


def test_the_hint_of_a_trimmed_result_leads_to_the_rest(ops, orders):
    agent = ops.agent(orders)

    reply = agent.call(orders, fields=["orders.id", "orders.note"])

    kept = [{"id": order["id"], "note": order["note"]} for order in ORDERS]
    assert reply["data"] == {"orders": kept[:50]}
    following = agent.get(re.search(r"GET (\S+)\.", reply["truncated"]["hint"])[1])
    assert following["data"] == {"orders": kept[50:100]}
    assert [o for page in pages(agent, reply, limit=300) for o in page["data"]["orders"]] == ORDERS
    assert agent.call(orders, max_tokens=50_000)["data"]["orders"] == ORDERS


def test_pages_are_only_for_the_caller_and_filtered_as_of_now(ops, orders):
    agent, stranger = ops.agent(orders), ops.agent(orders)
    reply = agent.call(orders)
    address = f"/api/v1/calls/{reply['call_id']}/result"
    assert agent.get(address, path="orders[699].phone")["data"] == "13800138000"
    assert stranger.get(address).outcome == (404, "unknown_call")

    ops.permit(agent, {"resource": orders, "field_filter": ["orders.id"], "max_rows": 600})
    last = agent.get(address, offset=598)
    assert last["data"] == {"orders": [{"id": 598}, {"id": 599}]}
    assert (last["truncated"]["more"], last["next"]) == (True, None)
    assert agent.get(address, path="orders[0].phone").outcome == (400, "invalid_request")

    ops.permit(agent)
    assert agent.get(address).outcome == (403, "permission_denied")


def test_text_inner_lists_and_tables_are_paged_to_their_end(ops, backend):
    text, lines = "订单 shipped\n" * 3000, list(range(9000))
    table = {"columns": ["id"], "rows": [[n] for n in lines]}
    csv = Answer(text.encode(), headers={"Content-Type": "text/csv; charset=utf-8"})
    tool = ops.tool(backend.transport("/any", csv, [{"lines": lines}], table))
    agent = ops.agent(tool)

    of_text = list(pages(agent, agent.call(tool), max_tokens=4000))
    nested = agent.call(tool)
    of_lines = pages(agent, nested, path=nested["truncated"]["cuts"][0]["path"], limit=4000)
    of_table = [page["data"] for page in pages(agent, agent.call(tool), limit=5000)]

    assert "".join(page["data"] for page in of_text) == text
    assert max(map(count_tokens, of_text)) <= 4000
    assert [line for page in of_lines for line in page["data"]] == lines
    assert of_table == [table | {"rows": table["rows"][n : n + 5000]} for n in (0, 5000)]


def test_a_bad_window_is_refused_and_one_past_the_end_is_empty(ops, orders):
    agent = ops.agent(orders)
    address = f"/api/v1/calls/{agent.call(orders)['call_id']}/result"
    bad = [
        {"offset": -1},
        {"limit": 0},
        {"limit": "x"},
        {"path": "orders[700]"},
        {"path": '["\\x"]'},
    ]

    assert {agent.get(address, **query).outcome for query in bad} == {(400, "invalid_request")}
    assert agent.get(address, offset=5000)["data"] == {"orders": [], "total": 700}


def test_the_next_page_is_on_the_host_that_the_caller_used(gateway, ops, orders, backend):
    agent = ops.agent(orders, ops.tool(backend.transport()))
    # Compose names hosts like this, and Django does not take them.
    headers = agent.headers | {"Host": "reach_web:8080"}

    for path in ("/api/v1/tools", f"/api/v1/calls/{agent.call(orders)['call_id']}/result"):
        page = gateway.http.get(f"{path}?limit=1", headers=headers)
        assert page.status_code == 200
        assert page.json()["next"].startswith(f"http://reach_web:8080{path}?")


def test_a_write_with_fields_succeeds_however_deep_its_result_is(ops, backend):
    tool = ops.tool(backend.transport("/", b"[" * 600 + b"]" * 600, method="POST"))

    assert ops.agent(tool).call(tool, fields=["id"]).outcome == (200, "success")


def test_a_result_that_fits_still_says_when_there_is_more(ops, orders):
    reply = ops.agent({"resource": orders, "max_rows": 3}).call(orders)

    truncated = reply["truncated"]
    assert (truncated["shown"], truncated["available"], truncated["more"]) == (3, 3, True)


def test_local_times_take_the_connectors_zone_in_data_summary_and_pages(ops, backend):
    tool = ops.tool(
        backend.transport("/t", {"at": "2024-03-01 10:00:00"}, timezone="Asia/Shanghai"),
        output_schema={"properties": {"at": {"type": "string", "format": "date-time"}}},
        summary="Due {at}",
    )
    agent = ops.agent(tool)

    reply = agent.call(tool)

    assert reply["data"] == next(pages(agent, reply))["data"] == {"at": "2024-03-01T10:00:00+08:00"}
    assert reply["summary"] == "Due 2024-03-01T10:00:00+08:00"


def test_a_sessions_budget_tightens_trimming_and_then_stops_calls(gateway, ops, backend, orders):
    agent = ops.agent(orders)
    session, replies = agent.session(token_budget=5000), []

    while (reply := session.call(orders)).http_status == 200 and len(replies) < 20:
        replies.append(reply)

    shown = [each["truncated"]["shown"] for each in replies]
    assert shown == sorted(shown, reverse=True) and shown[0] == 50 > shown[-1]
    assert sum(count_tokens(each["data"]) for each in replies) <= 5000
    assert reply.outcome == next(pages(session, replies[0])).outcome == (429, "budget_exhausted")
    assert len(backend.received) == len(replies)
    assert gateway.record(reply)["error_code"] == "budget_exhausted"
    assert agent.session(token_budget=5000).follow(replies[0])["truncated"]["shown"] == 50


def test_the_result_of_a_failed_call_is_its_plain_envelope(ops, backend):
    tool = ops.tool(backend.transport("/", Answer(status=422)))
    agent = ops.agent(tool)
    failed = agent.call(tool)

    page = agent.get(f"/api/v1/calls/{failed['call_id']}/result")

    assert (page.outcome, page.keys()) == ((424, "backend_rejected"), failed.keys())


def test_pages_and_batches_count_against_the_budget(ops, orders):
    agent = ops.agent(orders)
    reader, batcher = agent.session(token_budget=2000), agent.session(token_budget=2000)
    address = f"/api/v1/calls/{agent.call(orders)['call_id']}/result"

    read = [reader.get(address) for _ in range(8)]
    batch = batcher.post("/api/v1/calls", {"calls": [{"tool_id": orders}] * 10})["results"]

    assert (read[0].http_status, read[-1].http_status) == (200, 429)
    for results in (read, batch):
        assert 0 < sum(count_tokens(each["data"]) for each in results if each["data"]) <= 2000


def test_a_write_that_ran_is_told_of_however_little_is_left(ops, backend):
    tool = ops.tool(backend.transport("/orders", {"id": 7}, method="POST"))
    session, key = ops.agent(tool).session(token_budget=1), {"Idempotency-Key": "k"}

    first, again, other = (session.call(tool, headers=h) for h in (key, key, None))

    assert first["data"] == again["data"] == session.follow(first)["data"] == {"id": 7}
    assert other.outcome == (429, "budget_exhausted")
    assert len(backend.received) == 1


def summarised_tool(ops, backend, *answers):
    backend.on("/v1/chat/completions", *answers)
    model = unique("model")
    ops.apply(models={model: {"base_url": f"{backend.url}/v1"}})
    return model, ops.tool(backend.transport("/orders", ORDERS), summary_model=model)


def said(text):
    return {"choices": [{"message": {"role": "assistant", "content": text}}]}


def test_an_oversized_result_is_summarised_after_filtering_and_marked(ops, backend):
    model, tool = summarised_tool(ops, backend, said("700 orders."), said("700 ids."))
    agent = ops.agent({"resource": tool, "field_filter": ["id", "note"]})

    reply = agent.call(tool)

    assert reply["data"] == agent.follow(reply)["data"] == {"summary": "700 orders."}
    assert reply["truncated"]["summarised_by"] == model
    [_, asked] = backend.received
    assert b"Order number 699" in asked.body and b"13800138000" not in asked.body
    assert len(next(pages(agent, reply))["data"]) == 700
    assert agent.call(tool, max_tokens=50_000)["truncated"] is None

    ops.permit(agent, {"resource": tool, "field_filter": ["note"]})
    assert agent.follow(reply)["data"] == {"summary": "700 ids."}


@pytest.mark.parametrize("answer", [Answer({}, 500), said(""), said("long " * 9000)])
def test_a_result_is_trimmed_when_the_model_gives_no_usable_summary(ops, backend, answer):
    _, tool = summarised_tool(ops, backend, answer)

    reply = ops.agent(tool).call(tool)

    assert (reply["data"], reply["truncated"].get("summarised_by")) == (ORDERS[:50], None)
