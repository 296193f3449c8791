import json
import threading

import openai
import pytest

from registry.for_models import safe_name
from tests.chat.scripted import SECRET, Calls, Talk, says
from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import eventually

ORDER_NO = {"type": "object", "properties": {"order_no": {"type": "string"}}}
WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {}}}
USER = {"role": "user", "content": "Hello"}


def test_a_named_tool_is_filled_in_run_and_told_in_one_trace(gateway, ops, backend, model, any_way):
    tool = ops.tool(
        backend.transport("/", {"status": "shipped", "phone": "555"}),
        tool_id=unique("crm.order"),
        input_schema=ORDER_NO,
        examples=[{"order_no": "A9"}],
        summary="Order {order_no} is {status}",
    )
    agent = ops.agent(model.rule, {"resource": tool, "field_filter": ["status"]})
    model.script(says(Calls(safe_name(tool), {"order_no": "A1"}, "c1")), says("It has shipped."))

    said = any_way(agent).ask(tools=[tool], temperature=0.25)

    assert (said.text, said.calls, said.is_complete) == ("It has shipped.", [], True)
    assert said.tokens == (20, 6)
    first = model.received[0]
    assert (first.json["model"], first.json["temperature"]) == ("m1", 0.25)
    assert first.headers["Authorization"] == f"Bearer {SECRET}"
    assert model.tools()[safe_name(tool)]["parameters"] == ORDER_NO
    assert '{"order_no":"A9"}' in model.tools()[safe_name(tool)]["description"]
    [call] = said.reach["calls"]
    assert list(model.results()["c1"].items()) == [
        ("summary", "Order A1 is shipped"),
        ("status", "success"),
        ("data", {"status": "shipped"}),
        ("call_id", call["call_id"]),
    ]
    trace = {"trace_id": said.reach["trace_id"]}
    eventually(lambda: len(gateway.records(**trace)) == 3)
    asked, answered = gateway.records(kind="model", **trace)
    assert gateway.record(call)["parent_id"] == asked["call_id"] != answered["call_id"]
    assert (asked["status"], asked["tool_id"]) == ("success", f"model://{model.name}")
    assert 10 in asked["usage"].values()


def test_reads_of_one_round_run_side_by_side(ops, backend, model, chat):
    both = threading.Barrier(2, timeout=10)
    tool = ops.tool(backend.transport("/", lambda _: {"place": both.wait()}, max_retries=0))
    model.script(says(Calls(tool, {"n": 1}), Calls(tool, {"n": 2})), says("Done."))

    chat(ops.agent(model.rule, tool)).ask(tools=[tool])

    assert {result["data"]["place"] for result in model.results().values()} == {0, 1}


def test_a_registered_name_runs_in_the_gateway_even_with_a_schema(ops, backend, model, chat):
    tool, other = (
        ops.tool(backend.transport(), input_schema=ORDER_NO),
        ops.tool(backend.transport()),
    )
    model.script(says(Calls(tool, id="named"), Calls(other, id="other")), says("Done."))

    said = chat(ops.agent(model.rule, tool, other)).ask(tools=[WEATHER | {"name": tool}])

    assert (said.calls, len(backend.received)) == ([], 1)
    assert model.tools()[tool]["parameters"] == ORDER_NO
    assert model.results()["other"]["error"]["code"] == "unknown_tool"


def test_an_unknown_name_with_no_schema_is_refused_with_near_names(ops, backend, model, any_way):
    tool, hidden = ops.tool(backend.transport()), ops.tool(backend.transport())
    talk = any_way(ops.agent(model.rule, tool))
    model.script(says("Never."))

    for name in (tool + "x", hidden):
        with pytest.raises(openai.BadRequestError) as refused:
            talk.ask(tools=[name])
        assert (refused.value.code, refused.value.param) == ("unknown_tool", "tools[0]")
        assert name == hidden or f"Did you mean '{tool}'" in refused.value.body["message"]
    assert model.received == []


def test_a_mixed_round_hands_back_the_clients_call_and_keeps_the_gateways_results(
    ops, backend, model, any_way
):
    read = ops.tool(backend.transport("/read", {"stock": 4, "cost": 9}))
    write = ops.tool(backend.transport("/write", {"id": 7}, method="POST"))
    agent = ops.agent(model.rule, read, write)
    talk, tools = any_way(agent), [read, write, WEATHER]
    model.script(
        says(Calls(read, id="r")),
        says("One moment.", Calls(write, id="w"), Calls("weather", {"city": "Oslo"}, "theirs")),
        says(Calls(write, id="again")),
        says("Done."),
    )

    first = talk.ask(tools=tools)
    ops.permit(agent, model.rule, {"resource": read, "field_filter": ["stock"]}, write)
    second = talk.ask([USER, *first.items, talk.result("theirs", "rain")], tools)

    assert first.calls == [("theirs", "weather", '{"city": "Oslo"}')]
    assert first.is_complete and second.text == "Done."
    results = model.results(2)
    assert list(results) == ["r", "w", "theirs"]
    assert (results["r"]["data"], results["w"]["data"]) == ({"stock": 4}, {"id": 7})
    sent = json.dumps(model.conversation(2))
    assert (sent.count("One moment."), sent.count("Oslo")) == (1, 1)
    assert [request.path for request in backend.received] == ["/read", "/write"]
    assert first.reach["trace_id"] == second.reach["trace_id"]


def test_another_agent_is_not_given_the_hidden_rounds(ops, backend, model, chat):
    tool = ops.tool(backend.transport())
    owner, other = chat(ops.agent(model.rule, tool)), chat(ops.agent(model.rule, tool))
    model.script(says(Calls(tool, id="ours"), Calls("weather", id="theirs")), says("Done."))
    back = [USER, *owner.ask(tools=[tool, WEATHER]).items, owner.result("theirs", "rain")]

    other.ask(back, [tool, WEATHER])
    owner.ask(back, [tool, WEATHER])

    assert [list(model.results(round)) for round in (1, 2)] == [["theirs"], ["ours", "theirs"]]


@pytest.mark.parametrize("streams", [False, True])
def test_a_response_can_be_built_on_by_its_owner_alone(ops, backend, model, streams):
    tool = ops.tool(backend.transport())
    talk, other = (Talk("responses", streams, model, ops.agent(model.rule, tool)) for _ in "ab")
    model.script(says(Calls(tool, id="ours"), Calls("weather", id="theirs")), says("Done."))
    talk.ask(tools=[tool, WEATHER])
    back = {"conversation": [talk.result("theirs", "rain")], "tools": [tool, WEATHER]}

    with pytest.raises(openai.BadRequestError, match="no stored response"):
        other.ask(**back, previous_response_id=talk.response_id)
    said = talk.ask(**back, previous_response_id=talk.response_id)

    assert (said.text, len(backend.received)) == ("Done.", 1)
    assert model.received[1].json["previous_response_id"].startswith("upstream_")
    assert list(model.results()) == ["ours", "theirs"]


def test_a_call_that_needs_approval_ends_the_turn_and_can_be_followed(ops, backend, model, any_way):
    tool = ops.tool(backend.transport(method="POST"))
    agent = ops.agent(model.rule, {"resource": tool, "action": "write", "approval": True})
    talk = any_way(agent)
    model.script(says(Calls(tool)))

    waiting = talk.ask(tools=[tool])

    [call] = waiting.reach["calls"]
    assert waiting.text == f"{tool} is awaiting approval. Its call_id is {call['call_id']}."
    assert (len(model.received), waiting.is_complete, backend.received) == (1, True, [])
    agent.post(f"/api/v1/calls/{call['call_id']}/cancel")
    model.script(says(Calls("reach_follow_call", {"call_id": call["call_id"]}, "f")), says("No."))
    assert talk.ask([USER, *waiting.items, USER], [tool]).text == "No."
    assert "reach_follow_call" in model.tools()
    assert model.results()["f"]["status"] == "cancelled"


def test_the_sixth_round_must_answer_and_a_repeated_failure_is_pointed_out(
    ops, backend, model, any_way
):
    tool = ops.tool(backend.transport("/", Answer({"why": "no"}, 404)))
    talk = any_way(ops.agent(model.rule, tool))
    model.script(lambda request: says(Calls(tool))(request))

    said = talk.ask(tools=[tool], tool_choice=talk.function({"name": tool}))

    assert (len(model.received), len(backend.received), said.is_complete) == (6, 5, False)
    assert "limit of 6 rounds" in said.text and said.calls == []
    choices = [request.json["tool_choice"] for request in model.received]
    assert choices == [talk.function({"name": tool}), *["auto"] * 4, "none"]
    first, second, *_ = model.results().values()
    assert "note" not in first and "failed 2 times" in second["note"]


def test_auto_picks_tools_by_search_and_lets_the_model_find_others(ops, backend, model, chat):
    refund = ops.tool(backend.transport("/refund"), description="Refund a payment.")
    parcel = ops.tool(backend.transport("/parcel"), description="Track a parcel.")
    model.script(
        says(Calls("reach_search_tools", {"query": "track parcel", "limit": 1}, "s")),
        says(Calls("reach_call_tool", {"tool_id": parcel, "arguments": {"n": 1}}), Calls(refund)),
        says("Done."),
    )

    talk = chat(ops.agent(model.rule, refund, parcel))
    talk.ask("Please refund my payment", reach={"tools": "auto", "max_tools": 1})

    assert refund in model.tools() and parcel not in model.tools()
    assert "reach" not in model.received[0].json
    assert [tool["tool_id"] for tool in model.results()["s"]["data"]["tools"]] == [parcel]
    assert sorted(request.target for request in backend.received) == ["/parcel?n=1", "/refund"]


def test_the_model_can_read_on_in_a_trimmed_result(ops, backend, model, chat):
    rows = [{"n": n, "text": f"row {n} " * 10} for n in range(300)]
    tool = ops.tool(backend.transport("/", rows))

    def read_on(request):
        page = {"call_id": model.results()["big"]["call_id"], "offset": 290, "limit": None}
        return says(Calls("reach_read_result", page, "page"))(request)

    model.script(says(Calls(tool, id="big")), read_on, says("Done."))

    chat(ops.agent(model.rule, tool)).ask(tools=[tool], reach={"max_result_tokens": 500})

    assert "reach_read_result" in model.results()["big"]["next"]
    assert model.results()["page"]["data"] == rows[290:]


def test_with_no_gateway_tools_the_request_passes_through(ops, model, any_way):
    model.script(says("Hello, ", Calls("weather", id="w")))
    talk = any_way(ops.agent(model.rule))

    said = talk.ask(tools=[WEATHER])

    assert (said.text, said.calls) == ("Hello, ", [("w", "weather", "{}")])
    assert model.received[0].json["tools"] == [talk.function(WEATHER)]
