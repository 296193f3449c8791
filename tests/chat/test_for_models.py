import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_core.specs import Invalid
from registry.for_models import ForModels, safe_name
from registry.schemas.strict import compile_schema
from registry.schemas.walking import referenced, walk
from tests.support.ops import unique

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
ODD_NAMES = {"price<": NUMBER, "price>": NUMBER, "tag[]": {"type": "array"}, "$top": NUMBER}
BY_ID_OR_EMAIL = {
    "oneOf": [
        {"properties": {"id": NUMBER, "kind": {"const": "a"}}, "required": ["id", "kind"]},
        {"properties": {"email": TEXT, "kind": {"const": "b"}}, "required": ["email", "kind"]},
    ]
}


def shown(schema, **more):
    return ForModels("tool", "For a test.", schema, **more)


def test_ids_that_providers_refuse_get_distinct_safe_names():
    ids = ["crm.contact.query", "crm_contact_query", "x" * 79 + "a", "x" * 79 + "b", "3d", "-", "."]
    names = [safe_name(each) for each in ids]

    assert len(set(names)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)
    assert names[1] == "crm_contact_query"
    assert re.fullmatch(r"crm_contact_query_[0-9a-f]{8}", names[0])


def test_aliases_read_like_the_names_that_they_stand_for():
    tool = shown({"properties": ODD_NAMES, "required": ["$top"]}, examples=[{"price<": 5}])

    assert list(tool.schema["properties"]) == ["price_lt", "price_gt", "tag", "top"]
    assert tool.schema["required"] == ["top"]
    assert tool.description == 'For a test.\nExample arguments: {"price_lt":5}'


@given(st.lists(st.text("aA_$<>[].-1订", max_size=4) | st.text(max_size=70), unique=True))
def test_any_names_get_distinct_safe_aliases_that_map_back(names):
    tool = shown({"properties": dict.fromkeys(names, TEXT)}, injected=["a_1"])
    aliases = list(tool.schema["properties"])

    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", alias) for alias in aliases)
    assert "a_1" not in set(aliases) - set(names)
    arguments = dict(zip(aliases, names, strict=True))
    assert tool.aliases.restored(arguments) == {name: name for name in names}


def test_nested_aliases_are_restored_and_free_form_keys_are_not():
    schema = {
        "properties": {
            "rows[]": {"type": "array", "items": {"$ref": "#/$defs/Row"}},
            "labels": {"type": "object"},
        },
        "$defs": {"Row": {"properties": {"$top": NUMBER, "next": {"$ref": "#/$defs/Row"}}}},
    }

    restored = shown(schema).aliases.restored(
        {"rows": [{"top": 1, "next": {"top": 2}}], "labels": {"top": 3}}
    )

    assert restored == {"rows[]": [{"$top": 1, "next": {"$top": 2}}], "labels": {"top": 3}}


def test_a_choice_at_the_root_becomes_one_object_that_tells_of_the_choice():
    schema = shown(BY_ID_OR_EMAIL).schema

    assert schema.keys() == {"type", "properties", "required", "description"}
    assert (list(schema["properties"]), schema["required"]) == (["id", "kind", "email"], ["kind"])
    assert '{id, kind="a"} or {email, kind="b"}' in schema["description"]


@pytest.mark.parametrize(
    ("schema", "valid"),
    [
        ({"type": "object"}, {}),
        (BY_ID_OR_EMAIL, {"email": "a", "kind": "b"}),
        ({"properties": {"a": {"type": ["array", "null"]}, "b": {"type": "object"}}}, {"a": [1]}),
        ({"properties": {"a": {"type": "array", "prefixItems": [TEXT, NUMBER]}}}, {"a": ["a", 1]}),
        ({"properties": {"a": True, "b": False}, "not": {"required": ["c"]}}, {"a": 1}),
        ({"allOf": [{"properties": {"a": TEXT}}, {"required": ["a", "b"]}]}, {"a": "", "b": 1}),
        ({"$ref": "#/$defs/N", "$defs": {"N": {"properties": {"n": {"$ref": "#"}}}}}, {"n": {}}),
        ({"properties": {"a<": TEXT, "b": {"$ref": "#/properties/a%3C"}}}, {"b": "text"}),
        ({"anyOf": [{"properties": {"next": {"$ref": "#/anyOf/0"}}}]}, {"next": {"next": {}}}),
    ],
)
def test_a_repaired_schema_suits_providers_and_still_admits_valid_arguments(schema, valid):
    before, repaired = repr(schema), shown(schema).schema

    assert repr(schema) == before
    assert repaired["type"] == "object"
    assert not repaired.keys() & {"oneOf", "anyOf", "allOf", "not", "enum", "$ref"}
    for _, part in walk(repaired):
        assert "array" not in part.get("type", "") or isinstance(part["items"], dict)
        assert "object" not in part.get("type", "") or "properties" in part
        assert "$ref" not in part or referenced(repaired, part["$ref"]) is not None
    assert compile_schema(repaired).is_valid(valid)


def test_rest_takes_the_safe_name_and_aliases_and_the_backend_gets_the_originals(ops, backend):
    tool = ops.tool(
        backend.transport(), tool_id=unique("crm.search"), input_schema={"properties": ODD_NAMES}
    )
    agent, stranger = ops.agent(tool), ops.agent()

    reply = agent.call(safe_name(tool), {"price_lt": 9, "price>": 1, "tag": ["a"], "top": 3})

    assert (reply["status"], reply["tool_id"]) == ("success", tool)
    sent = {"price<": ["9"], "price>": ["1"], "tag[]": ["a"], "$top": ["3"]}
    assert backend.received[0].query == sent
    assert agent.call(tool, {"top": 1, "$top": 2}).outcome == (400, "invalid_arguments")
    refused = stranger.call(safe_name(tool))
    assert (refused.outcome, refused["tool_id"]) == ((404, "unknown_tool"), safe_name(tool))


def test_arguments_are_checked_against_the_original_schema(ops, backend):
    tool = ops.tool(backend.transport(), input_schema=BY_ID_OR_EMAIL)
    agent = ops.agent(tool)

    assert agent.call(tool, {"id": 1, "kind": "a"}).outcome == (200, "success")
    assert agent.call(tool, {"id": 1, "kind": "b"}).outcome == (400, "invalid_arguments")


def test_no_tool_may_take_a_name_by_which_models_know_another(ops, backend):
    dotted, later = ops.tool(backend.transport(), tool_id=unique("crm.a")), unique("crm.b")
    ops.tool(backend.transport(), tool_id=safe_name(later))

    for name, words in [
        (safe_name(dotted), "Models know"),
        (later, "Models would know"),
        ("reach_follow_call", "built-in"),
    ]:
        with pytest.raises(Invalid, match=words):
            ops.tool(backend.transport(), tool_id=name)


def test_a_batch_keeps_writes_in_turn_under_their_safe_names(ops, backend):
    order = []

    def slowly(request):
        time.sleep(0.2)
        order.append("write")
        return {}

    write = ops.tool(backend.transport("/w", slowly, method="POST"), tool_id=unique("crm.set"))
    read = ops.tool(backend.transport("/r", lambda request: order.append("read") or {}))
    calls = [{"tool_id": safe_name(write)}, {"tool_id": read}]

    ops.agent(write, read).post("/api/v1/calls", {"calls": calls})

    assert order == ["write", "read"]
