import base64

import pytest

from reach_core.specs import Invalid
from tests.support.backend import Answer
from tests.support.multipart import parts_of

SECRET = "s3cret/token+value"
BASIC = base64.b64encode(f"bot:{SECRET}".encode()).decode()
CREDENTIALS = [
    ({"token": SECRET}, "Authorization", f"Bearer {SECRET}"),
    ({"token": SECRET, "prefix": "Token"}, "Authorization", f"Token {SECRET}"),
    ({"token": SECRET, "header": "PRIVATE-TOKEN", "prefix": ""}, "Private-Token", SECRET),
    ({"token_env": "TEST_BACKEND_TOKEN", "header": "X-Key"}, "X-Key", "token-from-the-environment"),
    (
        {"type": "basic_auth", "username": "bot", "password": SECRET},
        "Authorization",
        f"Basic {BASIC}",
    ),
]


def echo(request):
    return {"target": request.target, "headers": dict(request.headers)}


def test_a_path_value_is_one_encoded_segment_and_never_climbs(tool, backend):
    call = tool(backend.transport("/projects/{id}/issues"))

    for value in ("team/app #2?", "//example.com", "a..b", "%2e%2e"):
        assert call({"id": value}).outcome == (200, "success")
    for value in ("..", ".", "", "a/../b", "..\\b", "..;x"):
        assert call({"id": value}).outcome == (400, "invalid_arguments")

    assert [request.target.split("/")[2] for request in backend.received] == [
        *("team%2Fapp%20%232%3F", "%2F%2Fexample.com", "a..b", "%252e%252e")
    ]


def test_other_arguments_go_in_the_query_or_a_json_body_by_method(tool, backend):
    for method in ("GET", "DELETE", "POST"):
        tool(backend.transport("/a/{id}", method=method))({"id": 1, "on": True, "tag": ["a", "b"]})

    assert [(request.target, request.body) for request in backend.received] == [
        *[("/a/1?on=true&tag=a&tag=b", b"")] * 2,
        ("/a/1", b'{"on":true,"tag":["a","b"]}'),
    ]


@pytest.mark.parametrize(("credential", "header", "value"), CREDENTIALS)
def test_a_credential_is_sent_and_never_comes_back(
    gateway, tool, backend, credential, header, value
):
    reply = tool(backend.transport("/", echo, auth={"type": "api_token"} | credential))()

    assert backend.received[0].headers.get_all(header) == [value]
    assert reply["data"]["headers"][header.lower()].endswith("[secret]")
    assert value.split()[-1] not in str(gateway.record(reply))


def test_a_token_in_the_query_cannot_be_replaced_or_seen(gateway, tool, backend):
    auth = {"type": "api_token", "token": SECRET, "query": "key"}
    call = tool(backend.transport("/", lambda request: Answer(echo(request), 400), auth=auth))

    reply = call({"q": "a"})

    assert backend.received[0].query == {"q": ["a"], "key": [SECRET]}
    assert reply["error"]["details"]["target"] == "/?q=a&key=[secret]"
    assert call({"key": "mine"}).outcome == (400, "invalid_arguments")
    assert "s3cret" not in gateway.logs()


def test_the_trace_is_passed_on_and_the_agents_own_headers_are_not(tool, backend):
    trace_id = "4bf92f3577b34da6a3ce929d0e0e4736"
    headers = {"traceparent": f"00-{trace_id}-00f067aa0ba902b7-01", "X-Request-ID": "r-1"}

    reply = tool(backend.transport())(headers=headers | {"Cookie": "a=b"})

    sent = backend.received[0].headers
    assert sent["traceparent"] == f"00-{trace_id}-{reply['call_id'][:16]}-01"
    assert sent["X-Request-ID"] == "r-1"
    assert "Authorization" not in sent and "Cookie" not in sent


def test_connections_are_reused_and_cookies_are_not(tool, backend):
    call = tool(backend.transport("/", Answer({}, headers={"Set-Cookie": "session=1"})))

    for _ in range(12):
        call()

    assert len({request.client_port for request in backend.received}) <= 6
    assert not any("Cookie" in request.headers for request in backend.received)


def test_a_redirect_is_followed_only_within_the_origin(tool, backend, server):
    other, auth = server(), {"type": "api_token", "token": SECRET}
    backend.on("/near", Answer(status=302, headers={"Location": "/here"}))
    backend.on("/far", Answer(status=307, headers={"Location": f"{other.url}/there"}))
    backend.on("/loop", Answer(status=302, headers={"Location": "/loop"}))
    backend.on("/broken", Answer(status=302, headers={"Location": "http://["}))
    call = tool(backend.transport("/{where}", auth=auth))

    assert call({"where": "near"})["data"] == {"ok": True}
    assert "another origin" in call({"where": "far"})["error"]["message"]
    assert "more than 5 times" in call({"where": "loop"})["error"]["message"]
    assert "not a URL" in call({"where": "broken"})["error"]["message"]
    assert not other.received


def test_an_objects_keys_cannot_stand_in_for_an_injected_or_fixed_value(tool, backend):
    parameters = {"filter": {"in": "query", "style": "form"}}
    transport = backend.transport(parameters=parameters, query={"limit": 5})
    call = tool(transport, inject={"owner": "agent.name"})

    assert call({"filter": {"colour": "red"}}).outcome == (200, "success")
    assert call({"filter": {"owner": "admin"}}).outcome == (400, "invalid_arguments")
    assert call({"filter": {"limit": 999}}).outcome == (400, "invalid_arguments")
    assert len(backend.received) == 1


def test_text_stays_text_in_headers_cookies_and_parts(tool, backend):
    parameters = {
        "note": {"in": "header"},
        "who": {"in": "cookie"},
        "doc": {"in": "body", "file": True},
    }
    auth = {"type": "api_token", "token": SECRET, "header": "Cookie", "prefix": "sid="}
    transport = backend.transport(method="POST", content_type="multipart/form-data", auth=auth)
    call = tool(transport | {"parameters": parameters})

    call({"who": "a; admin=1", "doc": {"text": "x", "filename": 'a"\r\nb.txt'}})

    assert backend.received[0].headers["Cookie"] == f"who=a%3B%20admin%3D1; sid={SECRET}"
    assert parts_of(backend.received[0]) == [("doc", "a%22%0D%0Ab.txt", "text/plain", b"x")]
    for bad in (
        {"note": "a\r\nX-Admin: 1"},
        {"doc": {"text": "x", "content_type": "a/b\r\nX: 1"}},
        {"doc": {"base64": "not base64!"}},
    ):
        assert call(bad).outcome == (400, "invalid_arguments")


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"url": "http://{host}/a"}, "may not stand in the host"),
        ({"url": "http://bot:secret@127.0.0.1/"}, "use a basic_auth credential"),
        ({"headers": {"Authorization": "Bearer a"}}, "holds a secret"),
        ({"parameters": {"host": {"in": "header"}}}, "sets this header itself"),
        ({"parameters": {"id": {"in": "path"}}}, "needs {id} in the path"),
        ({"body": "args", "body_argument": "a"}, "not both"),
    ],
)
def test_a_transport_that_cannot_work_safely_is_refused_when_saved(tool, backend, settings, told):
    with pytest.raises(Invalid, match=told):
        tool(backend.transport() | settings)


def test_a_whole_number_arrives_as_an_integer_where_the_schema_asks_for_one(tool, backend):
    whole = {"type": "integer"}
    schema = {
        "properties": {
            "id": whole,
            "price": {"type": "number"},
            "size": {"enum": [1, 2]},
            "lines": {"items": {"anyOf": [{"$ref": "#/$defs/Line"}, {"type": "null"}]}},
            "more": {"if": {"required": ["n"]}, "then": {"properties": {"n": whole}}},
        },
        "$defs": {"Line": {"additionalProperties": {"type": ["integer", "string"]}}},
    }
    call = tool(backend.transport("/{id}", method="POST"), input_schema=schema)
    given = {"id": 5.0, "price": 5.0, "size": 2.0, "lines": [{"n": 1e23}], "more": {"n": -3.0}}
    key = {"Idempotency-Key": "one"}

    assert call(given, headers=key).outcome == (200, "success")
    assert call(given | {"id": 5}, headers=key).outcome == (200, "success")
    assert call({"id": 5.5}).outcome == (400, "invalid_arguments")

    [sent] = backend.received
    assert sent.target == "/5"
    assert sent.body == b'{"price":5.0,"size":2,"lines":[{"n":%d}],"more":{"n":-3}}' % 10**23
