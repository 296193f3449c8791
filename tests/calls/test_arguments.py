import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.arguments import read_arguments
from executor.errors import Refusal
from registry.schemas.closing import closed
from registry.schemas.faults import faults
from registry.schemas.strict import compile_schema
from tests.support.backend import Backend
from tests.support.gateway import Reply

ITEM = {
    "type": "object",
    "properties": {
        "sku": {"type": "string"},
        "qty": {"type": "integer", "minimum": 1, "maximum": 50},
    },
    "required": ["sku"],
}
ORDER = {
    "type": "object",
    "properties": {
        "env": {"type": "string", "enum": ["staging", "production"]},
        "customer": {"type": "string"},
        "items": {"type": "array", "items": ITEM},
    },
    "required": ["customer"],
}
TOO_MANY = "qty is 99, but must be an integer, at least 1, at most 50."
objects = st.dictionaries(
    st.text('a :"订', max_size=4),
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text("a ,:'\"\\\n{}[]/*订`", max_size=8),
        lambda inner: st.lists(inner, max_size=3),
        max_leaves=5,
    ),
    min_size=1,
    max_size=3,
)


@pytest.fixture(scope="module")
def orders(ops):
    backend = Backend()
    tool = ops.tool(backend.transport(method="POST"), input_schema=ORDER)
    yield ops.agent(tool), tool, backend
    backend.stop()


def messages(schema, value):
    schema = closed(schema)
    return [fault["message"] for fault in faults(compile_schema(schema), schema, value)]


def test_every_fault_is_told_at_once_with_its_field_value_and_range(orders):
    agent, tool, _ = orders

    reply = agent.call(tool, {"env": 5, "custmer": "Ann", "items": [{"sku": "S", "qty": 99}]})

    assert reply.outcome == (400, "invalid_arguments")
    details = reply["error"]["details"]
    assert {fault["field"]: fault["message"] for fault in details} == {
        "env": 'env is 5, but must be one of "staging", "production".',
        "custmer": "custmer is not expected. Did you mean 'customer'?",
        "customer": "customer is required: give a string.",
        "items[0].qty": f"items[0].{TOO_MANY}",
    }
    assert len(details) == 4
    assert all(fault["message"] in reply["error"]["message"] for fault in details)


def test_a_value_is_never_corrected_but_a_broken_wrapping_is(orders):
    agent, tool, backend = orders
    near_misses = [{"env": "Staging"}, {"customer": 7}, {"items": [{"sku": "S", "qty": "5"}]}]

    refused = {agent.call(tool, {"customer": "Ann"} | each).outcome for each in near_misses}
    cut_off = agent.call(tool, '{"customer": "An')
    mended = agent.call(tool, "```json\n{'customer': ' Ann\\n',}\n```")

    assert refused == {cut_off.outcome} == {(400, "invalid_arguments")}
    assert mended.outcome == (200, "success")
    assert [request.json for request in backend.received] == [{"customer": " Ann\n"}]


def test_half_a_surrogate_pair_is_one_fault_among_the_others(orders):
    agent, tool, _ = orders

    reply = agent.call(tool, {"customer": "a\ud800", "env": "x"})

    assert [fault["field"] for fault in reply["error"]["details"]] == ["customer", "env"]


BAD_BODIES = {
    "not JSON": (b"customer=Ann", 400),
    "not UTF-8": (b'{"arguments": {"customer": "\xff"}}', 400),
    "a list": (b"[]", 400),
    "arguments that are a number": (b'{"arguments": 5}', 400),
    "a wait that is a word": (b'{"wait": "long"}', 400),
    "NaN": (b'{"arguments": {"customer": NaN}}', 400),
    "a vast exponent": (b'{"arguments": {"customer": 1e99999999999999999999}}', 400),
    "a large exponent": (b'{"arguments": {"items": [{"qty": 1e999999999}]}}', 400),
    "a million digits": (b'{"arguments": {"customer": %s}}' % (b"9" * 10**6), 400),
    "65 deep": (b'{"arguments": {"items": %s%s}}' % (b"[" * 64, b"]" * 64), 400),
    "900 deep": (b'{"arguments": {"items": %s%s}}' % (b"[" * 900, b"]" * 900), 400),
    "100,000 deep": (b'{"arguments": %s%s}' % (b"[" * 10**5, b"]" * 10**5), 400),
    "deep in a string": (b'{"arguments": "%s%s"}' % (b"[" * 50_000, b"]" * 50_000), 400),
    "100,000 faults": (b'{"arguments": {"items": [%s1]}}' % (b"1," * 10**5), 400),
    "over 4 MB": (b'{"arguments": {"customer": "%s"}}' % (b"x" * 4 * 2**20), 413),
}


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("name", BAD_BODIES)
def test_bad_input_gets_a_4xx_envelope(gateway, orders, name, chunked):
    (agent, tool, _), (body, status) = orders, BAD_BODIES[name]
    content = iter([body[:5], body[5:]]) if chunked else body

    reply = Reply(
        gateway.http.post(f"/api/v1/tools/{tool}/call", content=content, headers=agent.headers)
    )

    assert (reply.http_status, reply["status"], reply["data"]) == (status, "error", None)
    assert reply["error"]["hint"] and len(reply.response.content) < 20_000


def test_arguments_may_be_nested_64_deep_and_no_deeper():
    deepest = {"a": json.loads("[" * 63 + "]" * 63)}

    assert read_arguments(deepest) == deepest
    with pytest.raises(Refusal, match="nested over 64"):
        read_arguments({"a": deepest})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ('\ufeff```JSON\r\n{"a": [1, 2,],}\r\n```', {"a": [1, 2]}),
        ("{'a': 'it\\'s \"x\"', 'b': True, c: None}", {"a": 'it\'s "x"', "b": True, "c": None}),
        ('{"a": "x\\n", // why\n "b": "one\ntwo",}', {"a": "x\n", "b": "one\ntwo"}),
        ('{"a": "True, // ]}", "b": 1e3,}', {"a": "True, // ]}", "b": 1000.0}),
        ("{'a': 1.10000000000000000000001}", {"a": Decimal("1.10000000000000000000001")}),
    ],
)
def test_slightly_broken_json_is_parsed(text, expected):
    assert read_arguments(text) == expected


@pytest.mark.parametrize(
    "text",
    ['{"a": 1,000}', '{"a": [1 2]}', '{"a": tru}', '{"a": "abc}', '{"a": 007}', '{"a": [,]}'],
)
def test_json_whose_values_would_have_to_be_guessed_is_refused(text):
    with pytest.raises(Refusal):
        read_arguments(text)


@given(objects)
def test_mending_changes_no_value(arguments):
    with_comma = json.dumps(arguments)[:-1] + ",}"

    assert read_arguments(f"```json\n{with_comma}\n```") == arguments


@given(objects, st.data())
def test_json_that_was_cut_off_anywhere_is_refused(arguments, data):
    text = json.dumps(arguments)

    with pytest.raises(Refusal, match="cut off"):
        read_arguments(text[: data.draw(st.integers(1, len(text) - 1))])


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/Item"},
        {"allOf": [ITEM]},
        {"anyOf": [{"$ref": "#/$defs/Item"}, {"type": "null"}]},
        {"oneOf": [ITEM, {"type": "object", "properties": {"sku": {"const": "gift"}}}]},
    ],
)
def test_a_fault_behind_a_reference_or_a_choice_is_told_as_plainly(schema):
    root = {"$defs": {"Item": ITEM}, "properties": {"item": schema}}

    assert messages(root, {"item": {"sku": "S", "qty": 99}}) == [f"item.{TOO_MANY}"]


def test_a_missing_argument_is_told_with_the_values_that_its_reference_allows():
    root = {"$defs": {"E": {"enum": ["a"]}}, "properties": {"e": {"$ref": "#/$defs/E"}}}

    assert messages(root | {"required": ["e"]}, {}) == ['e is required: give one of "a".']


def test_a_fault_at_the_end_of_a_huge_list_is_found():
    schema = {"properties": {"items": {"items": ITEM, "minItems": 15_000}}}
    items = [{"sku": "S"}] * 15_000 + [{"sku": "S", "qty": 99}]

    assert messages(schema, {"items": items}) == [f"items[15000].{TOO_MANY}"]
