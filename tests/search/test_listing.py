"""Listing, searching and describing tools, through the running gateway."""

import pytest

from tests.support.backend import Answer
from tests.support.ops import unique
from tests.support.waiting import eventually

TOOLS = "/api/v1/tools"


def ids(reply):
    return [tool["tool_id"] for tool in reply["results"]]


def all_pages(agent, **query):
    page = agent.get(TOOLS, **query)
    results = page["results"]
    while page["next"]:
        page = agent.get(page["next"])
        results += page["results"]
    return results


@pytest.fixture(scope="module")
def shop(ops):
    """Tools that are listed and never called."""
    stem, transport = unique("shop"), {"type": "http", "url": "http://127.0.0.1/"}
    described = {
        "a.ship": {"description": "Send a parcel for an order.", "tags": ["Order", "depot"]},
        "b.refund": {"description": "Refund an order.", "tags": ["order"]},
        "c.stock": {"description": "查询商品库存"},
        "d.private": {"description": "Refund anything.", "visibility": "private"},
        "e.denied": {"description": "Refund everything."},
    }
    tools = [{"tool_id": f"{stem}.{n}", "transport": transport} | d for n, d in described.items()]
    ops.apply(tools=tools)
    agent = ops.agent(f"{stem}.*", {"resource": f"{stem}.e.denied", "allowed": False})
    return agent, *(tool["tool_id"] for tool in tools[:3])


def test_search_sees_only_the_callers_listed_tools(ops, shop):
    agent, ship, refund, stock = shop

    assert ids(agent.get(TOOLS, q="refund")) == [refund]
    assert ids(agent.get(TOOLS, q="库存还有多少")) == [stock]
    assert ids(ops.agent(ship).get(TOOLS, q="refund")) == [ship]
    assert ops.agent().get(TOOLS, q="refund") == {"results": [], "next": None}


def test_next_walks_a_list_and_a_search_with_their_tags_and_format(shop):
    agent, ship, refund, stock = shop

    def walked(**query):
        return [tool["tool_id"] for tool in all_pages(agent, limit=1, **query)]

    assert walked(q="", tag="", format="") == [ship, refund, stock]
    assert walked(tag="order") == [ship, refund]
    assert walked(tag=["order", "depot"]) == walked(q="order", tag="depot") == [ship]
    assert walked(q="refund an order") == [refund, ship]
    assert [t["type"] for t in all_pages(agent, limit=2, format="openai")] == ["function"] * 3


@pytest.mark.parametrize(
    ("style", "keys"),
    [
        ("openai", {"type", "function"}),
        ("responses", {"type", "name", "description", "parameters", "strict"}),
        ("Anthropic", {"name", "description", "input_schema"}),
    ],
)
def test_a_format_gives_only_what_its_provider_takes(shop, style, keys):
    [definition] = shop[0].get(TOOLS, q="refund", format=style)["results"]

    assert definition.keys() == keys


@pytest.mark.parametrize("query", [{"format": "xml"}, {"limit": 0}, {"limit": "many"}])
def test_a_bad_query_is_refused(shop, query):
    reply = shop[0].get(TOOLS, **query)

    assert reply.outcome == (400, "invalid_request")
    assert next(iter(query)) in reply["error"]["message"]


def test_a_changed_description_is_searched_at_once(ops, backend):
    first, second = ops.tool(backend.transport()), ops.tool(backend.transport())
    agent = ops.agent(first, second)
    assert len(agent.get(TOOLS, q="giraffe")["results"]) == 2

    ops.tool(backend.transport(), tool_id=second, description="Feed the giraffes.")

    assert ids(agent.get(TOOLS, q="giraffe")) == [second]


def test_past_calls_give_the_fallback_and_a_tools_figures(ops, backend):
    unused = ops.tool(backend.transport(), tool_id=unique("a"))
    used = ops.tool(backend.transport("/used", {}, {}, {}, Answer({}, 404)), tool_id=unique("b"))
    agent, other = ops.agent(unused, used), ops.agent(unused, used)
    for _ in range(4):
        agent.call(used, {"customer": "Ann Secret"})

    described = eventually(
        lambda: (d := other.get(f"{TOOLS}/{used}"))["stats"] and d["stats"]["calls"] == 4 and d
    )

    assert described["stats"]["success_rate"] == 0.75
    assert described["stats"]["latency_ms"]["median"] > 0
    assert "Ann Secret" not in described.response.text
    eventually(lambda: ids(agent.get(TOOLS, q="xylophone")) == [used, unused])
    assert ids(other.get(TOOLS, q="xylophone")) == [unused, used]
    assert ops.agent(unused).get(f"{TOOLS}/{used}").outcome == (404, "unknown_tool")
