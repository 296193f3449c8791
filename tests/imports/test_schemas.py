import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_core.jsontext import dumps
from registry.schemas.adopting import MOST_BYTES, adopt
from registry.schemas.closing import closed
from registry.schemas.strict import KEYWORDS, check_schema, compile_schema
from tests.imports.documents import INTEGER, STRING, body, one, record, ref


def accepts(schema, value, **definitions):
    adopted = adopt(record(x=schema) | {"components": {"schemas": definitions}})
    check_schema(adopted)
    return compile_schema(closed(adopted)).is_valid({"x": value})


def test_a_schema_that_contains_itself_is_finite_and_nested_values_arrive(api):
    node = record("name", name=STRING, children={"type": "array", "items": ref("Node")})
    api.load(one(requestBody=body(ref("Node")), schemas={"Node": node}))
    tree = {"name": "leaf"}
    for depth in range(20):
        tree = {"name": f"level {depth}", "children": [tree]}

    assert api.sent("op", tree).json == tree
    assert api.refuses("op", {"name": "a", "children": [{"name": "b", "children": [{"name": 1}]}]})
    assert "#/components" not in json.dumps(api.tools["op"])


def test_a_body_whose_root_is_all_of_has_the_merged_properties_and_all_their_required(api):
    schema = {"allOf": [ref("Base"), record("qty", qty=INTEGER, note=STRING)]}
    written = {"content": {"application/json": {"schema": schema}}}
    api.load(one(requestBody=written, schemas={"Base": record("sku", sku=STRING)}))

    assert api.tools["op"]["input_schema"] == record(
        "sku", "qty", sku=STRING, qty=INTEGER, note=STRING
    )
    assert api.sent("op", {"sku": "S", "qty": 1}).json == {"sku": "S", "qty": 1}


def test_null_is_sent_a_field_left_out_stays_out_and_an_exclusive_bound_holds(api):
    schema = record(
        note={"type": "string", "nullable": True, "default": "none"},
        size={"type": "string", "enum": ["S", "M"], "nullable": True},
        price={"type": "number", "minimum": 0, "exclusiveMinimum": True},
    )
    api.load(one(requestBody=body(schema)))

    assert api.sent("op", {"note": None, "size": None}).json == {"note": None, "size": None}
    assert api.sent("op", {"price": 0.01}).json == {"price": 0.01}
    assert api.refuses("op", {"price": 0})
    assert api.refuses("op", {"price": None})


def test_a_body_that_is_one_of_several_objects_takes_their_properties(api):
    card = record("kind", "number", kind={"enum": ["card"]}, number=STRING)
    bank = record("kind", "iban", kind={"enum": ["bank"]}, iban=STRING)
    api.load(one(requestBody=body({"oneOf": [card, bank]})))

    assert api.sent("op", {"kind": "bank", "iban": "X"}).json == {"kind": "bank", "iban": "X"}
    assert api.refuses("op", {"kind": "card", "iban": "X"})


def test_unquoted_yaml_stays_the_text_that_was_written(api):
    api.load("""
openapi: 3.0.0
paths:
  /things:
    get:
      operationId: op
      parameters:
        - name: on
          in: query
          schema: {type: string, enum: [2031-03-09, on, NO, 09:00, 1.10, 007]}
      responses:
        200:
          content: {application/json: {schema: {properties: {no: {type: string}}}}}
""")

    tool = api.tools["op"]
    written = ["2031-03-09", "on", "NO", "09:00", "1.10", "007"]
    assert tool["input_schema"]["properties"]["on"]["enum"] == written
    assert tool["output_schema"] == {"properties": {"no": STRING}}
    assert api.sent("op", {"on": "NO"}).target == "/things?on=NO"


PETS = {
    "Pet": record("kind", kind=STRING) | {"oneOf": [ref("Cat"), ref("Dog")]},
    "Cat": {"allOf": [ref("Pet"), record(lives=INTEGER)]},
    "Dog": {"allOf": [ref("Pet"), record(bark=STRING)]},
    "Base": record(kind=STRING) | {"discriminator": {"propertyName": "kind"}},
    "Link": record(next={"allOf": [ref("Link"), record(weight=INTEGER)]}),
    "Id": {"type": "integer", "readOnly": True},
}


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        (ref("Pet"), {"kind": "cat", "lives": 9}, {"kind": "cat", "wings": 2}),
        (ref("Base"), {"kind": "cat", "lives": 9}, {"kind": 1}),
        (ref("Link"), {"next": {"weight": 1, "next": {"weight": 2}}}, {"next": {"weight": "1"}}),
        ({"allOf": [ref("Cat")], "nullable": True}, None, "cat"),
        ({"type": "string", "x-nullable": True}, None, 1),
        ({"type": ["string", "null"]}, None, 1),
        ({"oneOf": [record(a=STRING), record(a=STRING, b=STRING)]}, {"a": "both"}, {"c": ""}),
        (
            {"allOf": [record(a=record(b=STRING)), record(a=record(c=STRING))]},
            {"a": {"b": "", "c": ""}},
            {"a": {"d": ""}},
        ),
        ({"allOf": [record(id=ref("Id"), a=STRING), {"required": ["id", "a"]}]}, {"a": ""}, {}),
        ({"properties": {"a": {"type": "string", "required": True}}}, {"a": ""}, {}),
        ({"type": "object", "properties": {}}, {"any": 1}, 1),
        (record("b", a=STRING), {"b": 1}, {"a": ""}),
        (record(**{"$ref": STRING, "type": INTEGER}), {"$ref": "", "type": 1}, {"type": ""}),
        ({"type": "Long", "maximum": "10"}, 10, 11),
        ({"type": "integer", "enum": ["1", "2"]}, 1, 3),
        ({"type": "string", "enum": [1, True]}, "true", 1),
        ({"type": "array", "items": STRING, "enum": ["a"]}, ["a"], ["b"]),
        ({"type": "array", "maxItems": 0}, [], [1]),
        ({"type": "string", "pattern": r"[\w-.]+\Z"}, "a-b", 1),
        ({"type": "string", "pattern": "/^a+$/"}, "aa", 1),
        ({"type": "number", "maximum": 5, "exclusiveMaximum": False}, 5, 6),
        ({"type": "number", "maximum": Decimal("1.8e308"), "exclusiveMinimum": 1}, 2, 1),
    ],
)
def test_a_schema_as_people_write_it_means_what_they_meant(schema, right, wrong):
    assert accepts(schema, right, **PETS)
    assert not accepts(schema, wrong, **PETS)


def test_a_web_of_definitions_gives_a_bounded_schema_that_still_takes_deep_values():
    links = {f"to{step}": step for step in (1, 7, 31)}
    web = {
        f"T{n}": record(name=STRING, **{key: ref(f"T{(n + s) % 3000}") for key, s in links.items()})
        for n in range(3000)
    }
    deep = {"name": "end"}
    for _ in range(40):
        deep = {"to31": deep}

    assert len(dumps(adopt(ref("T0") | {"components": {"schemas": web}}))) < 2 * MOST_BYTES
    assert accepts(ref("T0"), deep, **web)
    assert not accepts(ref("T0"), {"to1": {"name": 1}}, **web)


ANY_KEYWORD = st.sampled_from([key for key in (*KEYWORDS, "nullable", "a") if key != "$ref"])
ANY_SCHEMA = st.recursive(
    st.sampled_from(
        [None, True, False, 0, -1, 2.5, "", "3", "object", "string", "[", {"$ref": "#"}]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_KEYWORD, inner, max_size=5),
    max_leaves=20,
)


@given(st.dictionaries(ANY_KEYWORD, ANY_SCHEMA, max_size=6))
def test_whatever_is_adopted_passes_the_strict_check(schema):
    check_schema(adopt(schema))
