import pytest

from executor.config.applying import apply
from tests.mcp.conftest import MODERN
from tests.support.gateway import Agent
from tests.support.ops import TESTS
from tests.support.waiting import eventually

META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def modern(method, **headers):
    return {"MCP-Protocol-Version": MODERN, "Mcp-Method": method} | headers


@pytest.fixture(scope="module")
def agent(ops):
    return ops.agent()


@pytest.mark.parametrize(
    ("body", "headers", "outcome"),
    [
        (request("tools/list", _meta=META), modern("tools/list"), (200, None)),
        (request("tools/list", _meta=META), modern("tools/call"), (400, -32020)),
        (request("tools/list", _meta=META), {}, (400, -32020)),
        (request("tools/call", name="a", _meta=META), modern("tools/call"), (400, -32020)),
        (request("tools/list"), modern("tools/list"), (400, -32602)),
        (request("tools/list"), {"MCP-Protocol-Version": "2031-01-01"}, (400, -32022)),
        (request("ping", _meta=META), modern("ping"), (404, -32601)),
        (request("ping"), {}, (200, None)),
        (request("prompts/list"), {}, (200, -32601)),
        (request("tools/call"), {}, (200, -32602)),
        (request("tools/call", name="a", arguments=[1]), {}, (200, -32602)),
        (request("tools/call", name="a", _meta={"wait": -1}), {}, (400, -32602)),
        (request("ping", id=None), {}, (400, -32600)),
        ({"id": 1}, {}, (400, -32600)),
        (b"[]", {}, (400, -32600)),
        (b"{", {}, (400, -32700)),
        (request("ping"), {"Origin": "http://localhost:6274"}, (200, None)),
        (request("ping"), {"Origin": "https://elsewhere.example"}, (403, -32010)),
    ],
)
def test_a_message_is_held_to_the_rules_of_its_revision(agent, body, headers, outcome):
    assert agent.post("/mcp", body, headers).outcome == outcome


@pytest.mark.parametrize(
    ("asked", "agreed"),
    [("2025-03-26", "2025-03-26"), ("2025-06-18", "2025-06-18"), ("2030-01-01", "2025-11-25")],
)
def test_the_handshake_agrees_on_a_revision_and_opens_no_session(agent, asked, agreed):
    client = {"capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}

    reply = agent.post("/mcp/", request("initialize", protocolVersion=asked, **client))

    assert reply["result"]["protocolVersion"] == agreed
    assert "Mcp-Session-Id" not in reply.response.headers


def test_only_post_with_a_key_is_served(gateway, agent):
    stranger = Agent(gateway, "nobody", "wrong").post("/mcp", request("tools/list"))
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}

    assert (stranger.http_status, stranger.response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert agent.get("/mcp").http_status == 405
    assert gateway.http.post("/mcp", json=notice, headers=agent.headers).status_code == 202


def test_a_batch_is_answered_for_the_one_revision_that_has_them(gateway, ops, backend):
    tool = ops.tool(backend.transport())
    agent, batch = ops.agent(tool), [request("tools/call", name=tool), request("nothing", id="b")]

    called, unknown = gateway.http.post("/mcp", json=batch, headers=agent.headers).json()

    assert (called["result"]["isError"], unknown["id"]) == (False, "b")
    later = agent.post("/mcp", batch, {"MCP-Protocol-Version": "2025-06-18"})
    assert later.outcome == (400, -32600)


def test_a_long_list_comes_in_pages(ops, backend):
    prefix = ops.tool(backend.transport())
    names = [f"{prefix}.{number:04}" for number in range(1001)]
    transport = backend.transport()
    ops.apply(tools=[{"tool_id": name, "transport": transport} for name in names])
    agent = ops.agent(f"{prefix}.*")

    first = agent.post("/mcp", request("tools/list"))["result"]
    rest = agent.post("/mcp", request("tools/list", cursor=first["nextCursor"]))["result"]
    apply({"tools": dict.fromkeys(names)}, TESTS)

    listed = [tool["name"] for tool in first["tools"] + rest["tools"]]
    assert [name for name in listed if name.startswith(prefix)] == names
    assert "nextCursor" not in rest


def test_closing_the_stream_cancels_the_call(gateway, ops, backend):
    tool = ops.tool(backend.transport("/", backend.hang))
    agent = ops.agent(tool)
    body = request("tools/call", name=tool, _meta=META | {"progressToken": 1})
    headers = agent.headers | modern("tools/call", Accept="text/event-stream") | {"Mcp-Name": tool}

    with gateway.http.stream("POST", "/mcp", json=body, headers=headers) as response:
        assert "notifications/progress" in next(response.iter_lines())

    [record] = eventually(lambda: gateway.records(agent=agent.name, kind="call"))
    assert record["status"] == "cancelled"


def test_a_list_is_answered_even_if_its_id_is_broken_text(ops, backend):
    tool = ops.tool(backend.transport())

    reply = ops.agent(tool).post("/mcp", request("tools/list", id="\ud800"))

    assert tool in [listed["name"] for listed in reply["result"]["tools"]]
