import base64
import gzip

import pytest

from tests.support.backend import Answer

PNG = b"\x89PNG\r\n\x00\xff"
IMAGE = {"content_type": "image/png", "size": len(PNG), "base64": base64.b64encode(PNG).decode()}


def typed(content, content_type):
    return Answer(content, headers={"Content-Type": content_type})


@pytest.mark.parametrize(
    ("answer", "data"),
    [
        (Answer(status=204), None),
        (typed(b"a,b\n1,2\n", "text/csv"), "a,b\n1,2\n"),
        (typed("订单".encode("gbk"), "text/plain; charset=GBK"), "订单"),
        (typed(b'\xef\xbb\xbf{"a": 1}', "application/problem+json"), {"a": 1}),
        (typed(b'\r\n{"a": 1}', "text/html"), {"a": 1}),
        (typed(PNG, "image/png"), {"attachment": IMAGE}),
    ],
)
def test_any_kind_of_reply_is_a_success(tool, backend, answer, data):
    reply = tool(backend.transport("/", answer))()

    assert (reply.outcome, reply["data"]) == ((200, "success"), data)


@pytest.mark.parametrize("charset", ["klingon", "idna", "undefined", "hex"])
def test_an_unknown_character_set_is_named_as_the_cause(tool, backend, charset):
    reply = tool(backend.transport("/", typed(b"text", f"text/plain; charset={charset}")))()

    assert "unknown character set" in reply["error"]["message"]


def test_the_backends_reason_is_shown_bounded_unless_a_filter_applies(ops, tool, backend):
    reason = {"problems": [{"field": "qty", "why": "at most 50"}]}
    call = tool(
        backend.transport("/", Answer(reason, 422), Answer(reason, 422), Answer("x" * 50_000, 422))
    )
    filtered = ops.agent({"resource": call.tool_id, "field_filter": ["status"]})

    assert call()["error"]["details"] == reason
    assert "at most 50" not in filtered.call(call.tool_id).response.text
    assert 100 < len(call()["error"]["details"]) <= 2000


def test_a_write_whose_reply_strays_from_its_schema_is_still_a_success(tool, backend):
    schema = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}

    reply = tool(backend.transport("/", {"id": None}, method="POST"), output_schema=schema)()

    assert (reply.outcome, reply["data"]) == ((200, "success"), {"id": None})


@pytest.mark.parametrize("number", [9123456789012345677, 123456789012345678901234])
def test_a_long_number_keeps_its_digits_everywhere(gateway, tool, backend, number):
    transport = backend.transport("/{id}", lambda request: request.json, method="POST")
    schema = {"type": "object", "properties": {name: {"type": "integer"} for name in ("id", "n")}}

    reply = tool(transport, input_schema=schema)({"id": number, "n": number})

    record = gateway.record(reply)
    assert backend.received[0].target == f"/{number}"
    assert reply["data"] == record["result"] == {"n": number}
    assert record["arguments"] == {"id": number, "n": number}


def test_a_replys_size_is_capped_after_decompression(tool, backend):
    def packed(request):
        content = gzip.compress(b'"' + b"a" * int(request.query["size"][0]) + b'"')
        return Answer(content, headers={"Content-Encoding": "gzip"})

    call = tool(backend.transport("/", packed, max_reply_bytes=10_000))

    assert call({"size": 100})["data"] == "a" * 100
    assert "over the limit of 10000 bytes" in call({"size": 1_000_000})["error"]["message"]
