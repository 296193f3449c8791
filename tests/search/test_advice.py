import secrets

import pytest
from django.contrib.auth.models import User

from executor import snapshot
from executor.config.advice import advice_for, is_advice
from reach_core.specs import Invalid
from registry import models
from registry.advice.twins import twins_of
from registry.advice.wording import advice_on_wording
from tests.support.ops import unique

DAYS = {"type": "integer", "description": "How far back.", "minimum": 1, "maximum": 90}
GOOD = {
    "tool_id": "list_orders",
    "description": "Lists recent orders. Use it when the order's number is not known.",
    "input_schema": {"type": "object", "properties": {"days": DAYS}},
}


def argument(name, schema):
    return {"input_schema": {"properties": {name: schema}, "$defs": {"Days": DAYS}}}


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ({}, []),
        ({"tool_id": "jira_create_issue"}, []),
        ({"tool_id": "crm.contacts.listAll"}, []),
        ({"tool_id": "order_query", "name": "订单查询"}, ["verb"]),
        ({"tool_id": "dingdan", "name": "查询订单"}, []),
        ({"tool_id": "-"}, ["verb"]),
        ({"description": "Lists orders."}, ["purpose"]),
        ({"description": "列出订单。"}, ["purpose"]),
        ({"description": "列出订单。当用户不知道订单号时使用。"}, []),
        (argument("days", {"type": "integer"}), ["description", "range", "example"]),
        (
            argument("days", {"type": "integer"}) | {"examples": [{"days": 3}]},
            ["description", "range"],
        ),
        (argument("days", {"type": "integer"}) | {"inject": {"days": "3"}}, []),
        (argument("days", {"$ref": "#/$defs/Days"}), []),
        (argument("order_id", {"type": "integer", "description": "订单号，例如 1001"}), []),
        (argument("anything", True), ["description", "example"]),
    ],
)
def test_wording_is_judged_in_english_and_chinese(changes, kinds):
    assert [advice.kind for advice in advice_on_wording(GOOD | changes)] == kinds


def test_tools_in_other_words_are_twins_and_neighbours_are_not():
    described = {
        "get_order": "Get an order by its id.",
        "fetch_order": "Fetches one order by id.",
        "delete_order": "Delete an order by its id.",
        "get_customer": "Get a customer by its id.",
        "kucun1": "查询商品的库存数量",
        "stock2": "查询商品的库存数量。",
        "blank": "",
        "empty": "",
    }
    rows = {n: models.Tool(description=d, visibility="public") for n, d in described.items()}

    assert twins_of(rows, rows) == {
        "get_order": "fetch_order",
        "fetch_order": "get_order",
        "kucun1": "stock2",
        "stock2": "kucun1",
    }


def advice_in(plan):
    return [str(note) for note in plan.notes if is_advice(note)]


def test_saving_advises_once_and_names_no_twin_that_its_reader_may_not_see(ops, backend):
    description = f"Counts {secrets.randbits(64)} and {secrets.randbits(64)}."
    twin = ops.tool(backend.transport(), description=description)
    tool = {
        "tool_id": unique("stock_level"),
        "description": description,
        "transport": backend.transport(),
    }

    advice = advice_in(ops.apply(tools=[tool]))

    assert len(advice) == 3 and twin in advice[2]
    assert advice_in(ops.apply(tools=[tool | {"timeout_seconds": 9}])) == []
    config, stranger = snapshot.refresh(), User.objects.create(username=unique(), is_staff=True)
    assert twin in advice_for(config, tool["tool_id"])[2]
    assert len(advice_for(config, tool["tool_id"], stranger)) == 2


def test_advice_on_many_tools_is_one_line_for_each_kind(ops, backend):
    tools = [{"tool_id": unique("list"), "transport": backend.transport()} for _ in range(8)]

    [line] = [each for each in advice_in(ops.apply(tools=tools)) if "when" in each]

    assert line.startswith("Advice: 8 of 8 tools do not say when to use them, such as list_")


def test_a_summary_model_must_exist(ops, backend):
    with pytest.raises(Invalid, match="summary_model: There is no model 'nowhere'"):
        ops.tool(backend.transport(), summary_model="nowhere")
