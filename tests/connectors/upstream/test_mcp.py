import base64
import sys
from decimal import Decimal

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor import snapshot
from executor.probing import probe_named
from reach_core.jsontext import dumps, parse
from reach_core.specs import Invalid
from registry.connectors.mcp import numbers
from tests.connectors.http.test_oauth import Provider
from tests.connectors.upstream import mcp_server
from tests.connectors.upstream.mcp_server import HttpWiki
from tests.support.backend import HANG_UP, Answer
from tests.support.ops import unique
from tests.support.waiting import at_once, eventually, free_port

PROGRAM = [sys.executable, mcp_server.__file__]
PNG = base64.b64encode(b"PNG").decode()
IMAGE = {"attachment": {"content_type": "image/png", "size": 3, "base64": PNG}}
SSE = {"Content-Type": "text/event-stream"}


@pytest.fixture(scope="module")
def wiki():
    server = HttpWiki()
    yield server
    server.stop()


def text(words):
    return {"type": "text", "text": words}


def by_hand(backend, answer):
    """The transport of a server that gives this answer to anything but the handshake."""

    def serve(request):
        method, about = request.json["method"], {"jsonrpc": "2.0", "id": request.json.get("id")}
        if method == "server/discover":
            return about | {"error": {"code": -32601, "message": "Unknown."}}
        if method == "initialize":
            info = {"serverInfo": {"name": "a", "version": "1"}, "capabilities": {"tools": {}}}
            return about | {"result": {"protocolVersion": "2025-06-18", **info}}
        if method.startswith("notifications/"):
            return Answer(status=202)
        made = answer(request) if callable(answer) else answer
        return about | made if isinstance(made, dict) else made

    backend.on("/mcp", serve)
    return {"type": "mcp", "url": f"{backend.url}/mcp", "tool": "any"}


def calls_at(backend):
    return [each for each in backend.received if b'"tools/call"' in each.body]


@pytest.mark.parametrize("era", [{}, {"legacy": True}, {"legacy": True, "json_response": True}])
def test_a_server_that_restarts_between_two_calls_runs_the_second_once(ops, started, era):
    first = started(HttpWiki(**era))
    tool = ops.tool(first.transport("echo", max_retries=0))
    agent, arguments = ops.agent(tool), {"id": 123456789012345678901234, "gone": None}

    assert agent.call(tool, arguments)["data"] == arguments
    first.stop()
    second = started(HttpWiki(first.port, **era))

    assert at_once(3, lambda n: agent.call(tool, {"n": n})["data"]) == [{"n": n} for n in range(3)]
    assert (len(first.calls), len(second.calls)) == (1, 3)


def test_a_revoked_token_costs_one_new_token_and_the_call_runs_once(ops, started, backend):
    wiki, provider = started(HttpWiki()), Provider(backend)
    wiki.admits = provider.admits
    tool = ops.tool(wiki.transport("echo", auth=provider.credential()))
    agent = ops.agent(tool)
    agent.call(tool, {"said": "a"})
    provider.valid.clear()

    assert agent.call(tool, {"said": "b"})["data"] == {"said": "b"}
    assert (len(provider.asked("/token")), len(wiki.calls)) == (2, 2)


def test_a_call_is_one_request_with_the_credential_the_trace_and_the_key(ops, started):
    wiki, auth = started(HttpWiki()), {"type": "api_token", "token": "a-long-secret"}
    tool = ops.tool(wiki.transport("echo", auth=auth, headers={"X-Team": "a"}), idempotency={})
    agent = ops.agent(tool)

    replies = [agent.call(tool, {"said": "a-long-secret"}) for _ in range(4)]

    assert [reply["data"] for reply in replies] == [{"said": "[secret]"}] * 4
    assert [each["mcp-method"] for each in wiki.requests] == [
        "server/discover",
        *["tools/call"] * 4,
    ]
    sent, meta = wiki.requests[-1], wiki.calls[-1].meta
    assert (sent["authorization"], sent["x-team"]) == ("Bearer a-long-secret", "a")
    assert replies[-1]["trace_id"] in meta["traceparent"]
    assert meta["idempotency_key"] == sent["idempotency-key"] == replies[-1]["call_id"]


@pytest.mark.parametrize(
    ("result", "whole", "filtered"),
    [
        (
            {"content": [text("555")], "structuredContent": {"a": 1, "b": 2}},
            {"a": 1, "b": 2},
            {"a": 1},
        ),
        ({"content": [text("Call"), text("555")]}, "Call\n555", None),
        ({"content": [text('{"a": 1, "b": 2}')]}, {"a": 1, "b": 2}, None),
        ({"content": [{"type": "image", "data": PNG, "mimeType": "image/png"}]}, IMAGE, None),
        (
            {"content": [text("a"), {"type": "resource", "resource": {"uri": "w:a", "text": "b"}}]},
            {"parts": [{"text": "a"}, {"uri": "w:a", "text": "b"}]},
            None,
        ),
    ],
)
def test_only_structured_content_passes_a_field_filter(ops, wiki, result, whole, filtered):
    tool = ops.tool(wiki.transport("give"), action="read")
    limited = ops.agent({"resource": tool, "field_filter": ["a", "parts", "attachment"]})

    assert ops.agent(tool).call(tool, result)["data"] == whole
    assert limited.call(tool, result)["data"] == filtered


def test_ops_can_declare_that_a_servers_text_is_json(ops, wiki):
    tool = ops.tool(wiki.transport("give", text_is_json=True), action="read")
    limited = ops.agent({"resource": tool, "field_filter": ["a"]})

    assert limited.call(tool, {"content": [text('{"a": 1, "b": 2}')]})["data"] == {"a": 1}
    assert limited.call(tool, {"content": [text("b is 2")]})["data"] is None


@pytest.mark.parametrize(
    ("action", "settings", "code"),
    [
        ("read", {}, "backend_rejected"),
        ("write", {}, "outcome_unknown"),
        ("write", {"errors_change_nothing": True}, "backend_rejected"),
    ],
)
def test_is_error_is_no_success_and_opens_no_breaker(ops, wiki, action, settings, code):
    tool = ops.tool(wiki.transport("give", breaker={"failures": 1}, **settings), action=action)
    agent, before = ops.agent(tool), len(wiki.calls)

    for _ in range(2):
        reply = agent.call(tool, {"content": [text("No such page.")], "isError": True})
        assert (reply.outcome, reply["error"]["details"]) == ((424, code), "No such page.")
    assert len(wiki.calls) == before + 2


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (HANG_UP, "outcome_unknown"),
        (Answer(status=500), "outcome_unknown"),
        (Answer(status=202), "outcome_unknown"),
        (Answer(b"{no json"), "outcome_unknown"),
        (Answer(b": nothing more\n\n", headers=SSE), "outcome_unknown"),
        ({"result": {"content": 5}}, "outcome_unknown"),
        ({"result": {"content": [text("x" * 20_000)]}}, "outcome_unknown"),
        ({"error": {"code": -32603, "message": "Oops."}}, "outcome_unknown"),
        ({"error": {"code": -32602, "message": "Unknown tool."}}, "backend_rejected"),
        (Answer(status=403), "backend_rejected"),
        (Answer({"why": "Too many."}, 400), "backend_rejected"),
    ],
)
def test_a_write_that_fails_is_told_honestly_and_sent_once(ops, backend, answer, code):
    tool = ops.tool(by_hand(backend, answer) | {"max_reply_bytes": 10_000})

    assert ops.agent(tool).call(tool).outcome == (424, code)
    assert len(calls_at(backend)) == 1


def test_a_stream_that_cannot_be_resumed_is_in_doubt_and_not_sent_again(ops, backend):
    transport = by_hand(backend, Answer(b"id: 1\nretry: 1\ndata:\n\n", headers=SSE))
    [serve] = backend.routes["/mcp"]
    backend.on("/mcp", lambda asked: Answer(status=404) if asked.method == "GET" else serve(asked))
    tool = ops.tool(transport)

    assert ops.agent(tool).call(tool).outcome == (424, "outcome_unknown")
    assert len(calls_at(backend)) == 1


def test_a_write_to_no_server_is_known_not_to_have_happened(ops, backend):
    backend.on("/mcp", Answer(status=401))
    urls = (f"http://127.0.0.1:{free_port()}/mcp", f"{backend.url}/mcp")
    down, locked = (ops.tool({"type": "mcp", "url": url, "tool": "a"}) for url in urls)
    agent = ops.agent(down, locked)

    assert agent.call(down).outcome == agent.call(locked).outcome == (502, "backend_failed")
    assert "401" in probe_named(snapshot.refresh(), locked).message
    assert not calls_at(backend)


def test_a_redirect_to_another_origin_is_not_followed(ops, backend, started):
    other = started(HttpWiki())
    tool = ops.tool(by_hand(backend, Answer(status=307, headers={"Location": other.url})))

    assert "another origin" in ops.agent(tool).call(tool)["error"]["message"]
    assert not other.requests


def test_an_address_that_the_gateway_refuses_is_not_connected_to(ops, started, monkeypatch):
    wiki = started(HttpWiki())
    tool = ops.tool(wiki.transport("echo"))
    monkeypatch.setattr("registry.addresses.is_refused", lambda address: True)

    assert "link-local" in probe_named(snapshot.refresh(), tool).message
    assert not wiki.requests


def test_a_call_that_hangs_ends_at_its_deadline_and_holds_up_no_other(ops, wiki):
    hang, echo = (
        ops.tool(wiki.transport("hang"), timeout_seconds=2),
        ops.tool(wiki.transport("echo")),
    )
    agent = ops.agent(hang, echo)

    hanging = agent.call(hang, wait=0)

    assert agent.call(echo, {"a": 1})["data"] == {"a": 1}
    assert agent.follow(hanging).outcome == (424, "outcome_unknown")


@pytest.mark.parametrize("streamed", [False, True])
def test_long_decimals_keep_their_digits_both_ways(ops, backend, streamed):
    def echo(request):
        asked = parse(request.body)
        result = {"content": [], "structuredContent": asked["params"]["arguments"]}
        body = dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result})
        return Answer(b"data: %s\r\n\r\n" % body, headers=SSE) if streamed else Answer(body)

    tool, amount = ops.tool(by_hand(backend, echo)), b'{"amount":1234567890.1234567890123}'

    reply = ops.agent(tool).post(f"/api/v1/tools/{tool}/call", b'{"arguments":%s}' % amount)

    assert amount in calls_at(backend)[0].body
    assert amount in reply.response.content


@given(st.lists(st.decimals(allow_nan=False, allow_infinity=False) | st.integers() | st.text()))
def test_numbers_survive_a_client_that_knows_only_floats(values):
    exact = parse(dumps(values))

    assert parse(numbers.for_wire(dumps(numbers.for_client(values)))) == exact
    read = parse(numbers.from_wire(dumps(values)))
    assert not any(isinstance(each, Decimal) for each in read)
    assert numbers.from_client(read) == exact


def test_a_program_is_imported_kept_running_and_started_again(gateway, ops):
    name, credential = unique("wiki"), unique("token")
    ops.apply(credentials={credential: {"type": "api_token", "token": "a-long-secret"}})
    options = ("--connector", name, "--auth", credential, "--auth-variable", "WIKI_TOKEN")
    gateway.run("import-mcp", *options, "--", *PROGRAM)
    agent = ops.agent(f"{name}_*")

    first, second = (agent.call(f"{name}_whoami")["data"] for _ in range(2))

    assert first["pid"] == second["pid"]
    assert not {"REACH_HOME", "TEST_BACKEND_TOKEN", "USER"} & first["environment"].keys()
    assert first["environment"]["WIKI_TOKEN"] == "[secret]"
    assert agent.call(f"{name}_die").outcome == (424, "outcome_unknown")
    assert agent.call(f"{name}_whoami")["data"]["pid"] != first["pid"]


def test_a_program_that_says_too_much_is_ended(ops):
    transport = {"type": "mcp", "command": PROGRAM, "max_reply_bytes": 10_000}
    give, whoami = (ops.tool(transport | {"tool": tool}) for tool in ("give", "whoami"))
    agent = ops.agent(give, whoami)
    pid = agent.call(whoami)["data"]["pid"]

    assert "over the limit" in agent.call(give, {"size": 20_000})["error"]["message"]
    eventually(lambda: not psutil.pid_exists(pid))


def test_a_program_that_has_frozen_is_replaced(ops):
    transport = {"type": "mcp", "command": [*PROGRAM, "of its own"]}
    whoami = ops.tool(transport | {"tool": "whoami"})
    freeze = ops.tool(transport | {"tool": "freeze"}, action="read", timeout_seconds=2)
    agent = ops.agent(whoami, freeze)
    pid = agent.call(whoami)["data"]["pid"]

    assert at_once(3, lambda _: agent.call(freeze)["status"]) == ["timeout"] * 3
    eventually(lambda: not psutil.pid_exists(pid))
    assert agent.call(whoami).outcome == (200, "success")


def test_a_program_that_cannot_start_is_told_with_its_last_words(ops):
    command = [sys.executable, "-c", "raise SystemExit('WIKI_URL is not set')"]
    tool = ops.tool({"type": "mcp", "command": command, "tool": "a", "max_retries": 0})

    reply = ops.agent(tool).call(tool)

    assert reply.outcome == (502, "backend_failed")
    assert reply["error"]["details"] == "WIKI_URL is not set"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"command": ["a-program-not-listed"]}, "not in REACH_COMMANDS"),
        ({"command": PROGRAM, "environment": {"PYTHONPATH": "a"}}, "run other code"),
        ({"command": PROGRAM, "url": "http://127.0.0.1:1/mcp"}, "either a url or a command"),
        ({"command": PROGRAM, "auth": {"type": "api_token", "token": "a"}}, "auth_variable"),
        ({"url": "http://127.0.0.1:1/mcp", "environment": {"A": "a"}}, "has no environment"),
    ],
)
def test_a_transport_that_cannot_work_is_refused_when_saved(ops, settings, words):
    with pytest.raises(Invalid, match=words):
        ops.tool({"type": "mcp", "tool": "a", **settings})
