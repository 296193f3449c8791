import base64
import json

import pytest
from mcp import MCPError

from registry.for_models import safe_name
from tests.mcp.conftest import MODERN, Official, told
from tests.support.backend import Answer
from tests.support.ops import unique

ORDER_NO = {"type": "object", "properties": {"order_no": {"type": "string"}}}
FOR_RESULTS = ["reach_follow_call", "reach_read_result"]


@pytest.mark.parametrize(
    ("mode", "version"), [("auto", MODERN), (MODERN, MODERN), ("legacy", "2025-11-25")]
)
def test_each_mode_agrees_on_its_revision(ops, mode, version):
    async def agreed(client):
        await client.list_tools()
        return client.protocol_version

    assert Official(mode, ops.agent()).do(agreed) == version


def test_the_list_holds_the_callers_own_tools_with_annotations(ops, backend, connect):
    read = ops.tool(
        backend.transport(), name="订单", input_schema=ORDER_NO, examples=[{"order_no": "A1"}]
    )
    write = ops.tool(backend.transport(method="POST"), inject={"by": "agent.name"})
    private = ops.tool(backend.transport(), visibility="private")
    ops.tool(backend.transport())

    tools = connect(ops.agent(read, write, private)).tools()

    assert list(tools) == [*sorted([read, write]), *FOR_RESULTS]
    assert (tools[read].title, tools[read].input_schema) == ("订单", ORDER_NO)
    assert tools[read].description == 'For a test.\nExample arguments: {"order_no":"A1"}'
    hints = [
        (tools[t].annotations.read_only_hint, tools[t].annotations.destructive_hint)
        for t in (read, write)
    ]
    assert hints == [(True, False), (False, True)]


def test_a_result_is_filtered_structured_and_recorded(gateway, ops, backend, connect):
    order = {"status": None, "id": 123456789012345678901234, "phone": "555"}
    promised = {"properties": {"status": {"type": "string", "description": "Where it is."}}}
    tool = ops.tool(
        backend.transport("/", order),
        summary="Order {order_no} was found",
        output_schema=promised | {"type": "object", "required": ["phone"]},
    )
    client = connect(ops.agent({"resource": tool, "field_filter": ["status", "id"]}))
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"

    result = client.call(
        tool, {"order_no": "A1"}, meta={"traceparent": f"00-{trace}-00f067aa0ba902b7-01"}
    )

    kept = {"status": None, "id": order["id"]}
    assert not result.is_error
    assert result.structured_content["data"] == told(result)["data"] == kept
    assert result.content[0].text.startswith('{"summary":"Order A1 was found"')
    data = client.tools()[tool].output_schema["properties"]["data"]
    assert data == {"properties": {"status": {"description": "Where it is."}}}
    record = gateway.record(result.structured_content)
    assert (record["source"], record["trace_id"]) == ("mcp", trace)


def test_failures_are_results_with_hints_and_an_unknown_tool_is_an_error(ops, backend, connect):
    tool = ops.tool(
        backend.transport("/", Answer({"why": "gone"}, 404)),
        input_schema=ORDER_NO,
        hints={"404": "Search first."},
    )
    hidden = ops.tool(backend.transport())
    client = connect(ops.agent(tool))

    rejected, invalid = client.call(tool), client.call(tool, {"order": "A1"})

    assert rejected.is_error and told(rejected)["error"]["hint"] == "Search first."
    assert invalid.is_error and told(invalid)["error"]["code"] == "invalid_arguments"
    with pytest.raises(MCPError) as unknown:
        client.call(hidden)
    assert unknown.value.code == -32602


def test_a_key_in_meta_runs_a_write_once(ops, backend, connect):
    tool = ops.tool(backend.transport(method="POST"))
    client = connect(ops.agent(tool))

    ids = [told(client.call(tool, meta={"idempotency_key": key}))["call_id"] for key in "aab"]

    assert ids[0] == ids[1] != ids[2] and len(backend.received) == 2


def test_a_pending_call_can_be_followed_by_its_maker_alone(ops, backend, connect):
    tool = ops.tool(backend.transport("/", backend.hang))
    client, other = connect(ops.agent(tool)), connect(ops.agent(tool))

    pending = client.call(tool, meta={"wait": 0})
    backend.released.set()

    assert (pending.is_error, told(pending)["status"]) == (False, "pending")
    call = {"call_id": told(pending)["call_id"]}
    assert told(client.call("reach_follow_call", call))["data"] == {"released": True}
    for builtin in FOR_RESULTS:
        assert told(other.call(builtin, call))["error"]["code"] == "unknown_call"
    assert told(client.call("reach_follow_call"))["error"]["code"] == "invalid_arguments"


def test_a_trimmed_result_can_be_paged_through(ops, backend, connect):
    rows = [{"n": n, "text": f"row {n} " * 12} for n in range(200)]
    tool = ops.tool(backend.transport("/", [row | {"secret": "s"} for row in rows]))
    client = connect(ops.agent({"resource": tool, "field_filter": ["n", "text"]}))

    page = told(client.call(tool))
    seen = page["data"]
    while "truncated" in page:
        at = {"call_id": page["call_id"], "offset": len(seen)}
        page = told(client.call("reach_read_result", at))
        seen += page["data"]

    assert (seen, len(backend.received)) == (rows, 1)


def test_search_mode_finds_and_calls_only_the_callers_tools(ops, backend, connect):
    own, hidden = (ops.tool(backend.transport(), description="Track a parcel.") for _ in "ab")
    client = connect(ops.agent(own), "?mode=search")

    found = told(client.call("reach_search_tools", {"query": "where is my parcel"}))
    called = client.call("reach_call_tool", {"tool_id": own, "arguments": {"n": 1}})
    refused = client.call("reach_call_tool", {"tool_id": hidden})

    assert list(client.tools()) == ["reach_search_tools", "reach_call_tool", *FOR_RESULTS]
    assert [tool["tool_id"] for tool in found["data"]["tools"]] == [own]
    assert not called.is_error and [request.target for request in backend.received] == ["/?n=1"]
    assert refused.is_error and told(refused)["error"]["code"] == "unknown_tool"


def test_the_portable_list_has_names_and_schemas_that_providers_accept(ops, backend):
    choice = {"oneOf": [{"properties": {"$top": {"type": "integer"}}, "required": ["$top"]}]}
    tool = ops.tool(backend.transport(), tool_id=unique("crm.list"), input_schema=choice)
    client = Official("auto", ops.agent(tool), "?portable=true")

    schema = client.tools()[safe_name(tool)].input_schema

    assert "oneOf" not in schema and schema["required"] == ["top"]
    assert not client.call(safe_name(tool), {"top": 2}).is_error
    assert backend.received[0].query == {"$top": ["2"]}


def test_an_image_is_content_unless_a_field_filter_applies(ops, backend, connect):
    image = bytes(range(256)) * 400
    tool = ops.tool(backend.transport("/", Answer(image, headers={"Content-Type": "image/png"})))

    shown = connect(ops.agent(tool)).call(tool)
    withheld = connect(ops.agent({"resource": tool, "field_filter": ["attachment"]})).call(tool)

    text, picture = shown.content
    assert (picture.mime_type, base64.b64decode(picture.data)) == ("image/png", image)
    assert picture.data[:40] not in text.text + json.dumps(shown.structured_content)
    assert [part.type for part in withheld.content] == ["text"]


def test_a_slow_call_reports_progress(ops, backend, connect):
    tool = ops.tool(backend.transport("/", backend.hang))

    async def heard(progress, total, message):
        backend.released.set()

    result = connect(ops.agent(tool)).call(tool, progress_callback=heard)

    assert told(result)["data"] == {"released": True}
