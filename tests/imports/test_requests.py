import base64
from urllib.parse import parse_qsl

import pytest

from tests.imports.documents import (
    INTEGER,
    STRING,
    STRINGS,
    body,
    described,
    one,
    parameter,
    record,
    swagger,
)
from tests.support.multipart import parts_of

FORM = "application/x-www-form-urlencoded"
BINARY = {"type": "string", "format": "binary"}
PNG = b"\x89PNG\r\n\x00\xff"
POINT = record(x=INTEGER, y=INTEGER)


def test_a_name_in_both_the_path_and_the_body_can_be_given_twice(api):
    name = parameter("name", "path")
    api.load(one("put", "/labels/{name}", parameters=[name], requestBody=body(record(name=STRING))))

    sent = api.sent("op", {"name": "old", "body": {"name": "new"}})

    assert (sent.method, sent.target, sent.json) == ("PUT", "/labels/old", {"name": "new"})


def test_parameters_that_share_a_name_can_each_be_given(api):
    places = [parameter("id", place) for place in ("header", "query", "path")]
    api.load(
        one(path="/a/{id}", parameters=[*places, parameter("body")], requestBody=body(STRINGS))
    )

    arguments = {"id": "1", "query_id": "2", "header_id": "3", "query_body": "4", "body": ["5"]}
    sent = api.sent("op", arguments)

    assert (sent.target, sent.headers["id"], sent.json) == ("/a/1?id=2&body=4", "3", ["5"])


def test_parameters_are_written_in_their_styles_defaults_included(api):
    parameters = [
        parameter("ids", "path", STRINGS),
        parameter("plain", schema=STRINGS),
        parameter("commas", schema=STRINGS, explode=False),
        parameter("pipes", schema=STRINGS, style="pipeDelimited"),
        parameter("point", schema=POINT),
        parameter("deep", schema=POINT, style="deepObject"),
        {"name": "json", "in": "query", "content": {"application/json": {"schema": STRINGS}}},
        parameter("X-Point", "header", POINT),
        parameter("session", "cookie"),
        parameter("Accept", "header", required=True),
    ]
    api.load(one("get", "/a/{ids}", parameters=parameters))
    lists = dict.fromkeys(("ids", "plain", "commas", "pipes", "json"), ("a", "b"))
    points = {name: {"x": 1, "y": 2} for name in ("point", "deep", "X-Point")}

    sent = api.sent("op", lists | points | {"session": "s 1"})

    assert sent.target == (
        "/a/a,b?plain=a&plain=b&commas=a,b&pipes=a%7Cb&json=%5B%22a%22%2C%22b%22%5D"
        "&x=1&y=2&deep%5Bx%5D=1&deep%5By%5D=2"
    )
    assert (sent.headers["X-Point"], sent.headers["Cookie"]) == ("x,1,y,2", "session=s%201")


def test_swagger_lists_follow_their_collection_format(api):
    formats = {"usual": None, "ssv": "ssv", "tsv": "tsv", "pipes": "pipes", "multi": "multi"}
    lists = [
        {"name": n, "in": "query", **STRINGS, "collectionFormat": f} for n, f in formats.items()
    ]
    api.load(swagger(parameters=[*lists, {"name": "form", "in": "formData", **STRINGS}]))

    sent = api.sent("op", {name: ["a", "b"] for name in (*formats, "form")})

    assert sent.target == "/things?usual=a,b&ssv=a%20b&tsv=a%09b&pipes=a%7Cb&multi=a&multi=b"
    assert (sent.headers["Content-Type"], sent.body) == (FORM, b"form=a,b")


def test_swagger_form_data_with_a_file_is_multipart(api):
    fields = [
        {"name": n, "in": "formData", "type": t} for n, t in (("doc", "file"), ("n", "integer"))
    ]
    api.load(swagger(parameters=fields))

    assert parts_of(api.sent("op", {"doc": "hello", "n": 2})) == [
        ("doc", "doc", "application/octet-stream", b"hello"),
        ("n", None, None, b"2"),
    ]


def test_a_form_body_follows_its_declared_encoding(api):
    schema = record(on={"type": "boolean"}, tags=STRINGS, meta=POINT, deep=POINT)
    api.load(one(requestBody=body(schema, FORM, encoding={"deep": {"style": "deepObject"}})))

    sent = api.sent("op", {"on": True, "tags": ["a", "b"], "meta": {"x": 1}, "deep": {"x": 1}})

    assert sent.headers["Content-Type"] == FORM
    assert parse_qsl(sent.body.decode()) == [
        *(("on", "true"), ("tags", "a"), ("tags", "b")),
        *(("meta", '{"x":1}'), ("deep[x]", "1")),
    ]


def test_a_multipart_body_carries_files_and_json_parts(api):
    schema = record(photos={"type": "array", "items": BINARY}, meta=POINT)
    written = body(schema, "multipart/form-data", encoding={"photos": {"contentType": "image/png"}})
    api.load(one(requestBody=written))
    photo = {"filename": "a.png", "base64": base64.b64encode(PNG).decode()}

    assert parts_of(api.sent("op", {"photos": [photo, "text"], "meta": {"x": 1}})) == [
        ("photos", "a.png", "image/png", PNG),
        ("photos", "photos", "image/png", b"text"),
        ("meta", None, "application/json", b'{"x":1}'),
    ]


@pytest.mark.parametrize(
    ("kind", "schema", "arguments", "sent_as", "content"),
    [
        ("application/json", STRINGS, {"body": ["a"]}, None, b'["a"]'),
        ("application/json", STRING, {"body": "a"}, None, b'"a"'),
        ("application/json", {"type": "object"}, {"body": {"any": 1}}, None, b'{"any":1}'),
        ("application/vnd.api+json; v=2", POINT, {"x": 1}, None, b'{"x":1}'),
        ("*/*", POINT, {"x": 1}, "application/json", b'{"x":1}'),
        ("text/plain", STRING, {"body": "订单\n"}, None, "订单\n".encode()),
        ("application/xml", POINT, {"body": "<x>1</x>"}, None, b"<x>1</x>"),
        ("image/png", BINARY, {"body": {"base64": base64.b64encode(PNG).decode()}}, None, PNG),
    ],
)
def test_a_body_is_sent_bare_in_its_own_type(api, kind, schema, arguments, sent_as, content):
    api.load(one(requestBody=body(schema, kind)))

    sent = api.sent("op", arguments)

    assert (sent.headers["Content-Type"], sent.body) == (sent_as or kind, content)


def test_a_body_is_sent_only_where_one_is_described_or_given(api):
    needs_x = record("x", x=INTEGER, y=INTEGER)
    api.load(
        described(
            {
                "/none": {"post": {"operationId": "none", "parameters": [parameter("q")]}},
                "/maybe": {
                    "post": {"operationId": "maybe", "requestBody": body(needs_x, required=False)}
                },
                "/gone": {
                    "delete": {
                        "operationId": "gone",
                        "requestBody": body(needs_x),
                        "parameters": [parameter("q")],
                    }
                },
            }
        )
    )

    none, gone = api.sent("none", {"q": "1"}), api.sent("gone", {"x": 1, "q": "2"})
    assert (none.target, none.body, none.headers["Content-Type"]) == ("/none?q=1", b"", None)
    assert (gone.target, gone.json) == ("/gone?q=2", {"x": 1})
    assert api.sent("maybe").body == b""
    assert api.refuses("maybe", {"y": 1})


def test_json_is_chosen_where_the_api_also_speaks_xml(api):
    both = {
        "content": {kind: {"schema": POINT} for kind in ("application/xml", "application/json")}
    }
    api.load(one(requestBody=both, responses={"200": both}))

    sent = api.sent("op", {"x": 1})

    assert (sent.json, sent.headers["Accept"]) == ({"x": 1}, "application/json")


@pytest.mark.parametrize(
    ("path", "parameters", "arguments", "target"),
    [
        ("/a/{undeclared}", [parameter("stale", "path")], {"undeclared": "1"}, "/a/1"),
        ("/a/{id:[0-9]+}#again", [], {"id": "1"}, "/a/1"),
        ("/a/{+key}", [parameter("key", "path")], {"key": "b/c d?"}, "/a/b/c%20d%3F"),
        ("/a?op=list&q={q}", [parameter("q"), parameter("op")], {"q": "&"}, "/a?op=list&q=%26"),
    ],
)
def test_paths_as_people_write_them_are_understood(api, path, parameters, arguments, target):
    api.load(one("get", path, parameters=parameters))

    assert api.sent("op", arguments).target == target


def test_what_the_credential_supplies_is_not_asked_of_the_model(api, ops):
    ops.apply(
        credentials={api.name: {"type": "api_token", "token": "s3cret-key", "header": "X-Key"}}
    )
    parameters = [parameter("x-key", "header", required=True), parameter("token", required=True)]
    api.load(one("get", parameters=parameters, security=[{"key": []}]), "--auth", api.name)

    assert list(api.tools["op"]["input_schema"]["properties"]) == ["token"]
    assert api.sent("op").headers["X-Key"] == "s3cret-key"
