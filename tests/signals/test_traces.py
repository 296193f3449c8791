import secrets
import time

import pytest

from tests.chat.scripted import Calls, says
from tests.connectors.upstream.agents import completion
from tests.signals.conftest import BACKEND_TOKEN
from tests.support.backend import Answer
from tests.support.gateway import Agent
from tests.support.waiting import eventually

CALLERS_SPAN = "00f067aa0ba902b7"


def traced(flags="01"):
    trace = secrets.token_hex(16)
    return trace, {"traceparent": f"00-{trace}-{CALLERS_SPAN}-{flags}"}


def named(spans):
    return {span.name: span for span in spans}


@pytest.mark.parametrize("tool", ["read", "write"])
def test_one_trace_runs_from_the_caller_through_web_and_worker_to_the_backend(watched, tool):
    trace, headers = traced()
    watched.backend.on(f"/{tool}", {"said": "the-result"})

    reply = watched.caller.call(tool, {"word": "the-argument"}, headers)

    assert reply["data"] == {"said": "the-result"}
    spans = named(watched.collector.trace(trace, 4))
    call = spans.pop(f"execute_tool {tool}")
    assert (call.parent, call.failed) == (CALLERS_SPAN, False)
    assert call.attributes["gen_ai.tool.call.id"] == reply["call_id"]
    assert watched.backend.received[-1].headers["traceparent"] == f"00-{trace}-{call.id}-01"
    processes = {name: span.resource["reach.process"] for name, span in spans.items()}
    assert processes == {"accept": "web", "queue": "worker", "attempt": "worker"}
    assert {span.parent for span in spans.values()} == {call.id}
    assert call.start < spans["attempt"].start < call.end
    for span in (call, *spans.values()):
        assert (span.attributes["agent_id"], span.attributes["tool_id"]) == ("watched", tool)
        assert span.resource["service.name"] == "gateway-under-test"
    assert watched.collector.received[-1].headers["x-team"] == "ops"
    exported = b"".join(watched.collector.bodies())
    for private in ("the-argument", "the-result", BACKEND_TOKEN, watched.caller.key):
        assert private.encode() not in exported


def test_each_attempt_is_a_span(watched):
    watched.backend.on("/read", Answer(None, 503), {"ok": True})
    spans = watched.collector.trace(watched.caller.call("read")["trace_id"], 5)
    assert [span.failed for span in spans if span.name == "attempt"] == [True, False]
    assert not named(spans)["execute_tool read"].failed


def test_a_refusal_is_a_failed_span_that_no_made_up_name_names(watched):
    [span] = watched.collector.trace(watched.caller.call("made_up")["trace_id"], 1)
    assert (span.name, span.failed, span.parent) == ("execute_tool", True, "")
    assert span.attributes["error.type"] == "unknown_tool"


@pytest.mark.parametrize("tool", ["read", "flow"])
def test_a_trace_that_the_caller_does_not_sample_is_not_exported(watched, tool):
    unsampled, headers = traced("00")
    assert watched.caller.call(tool, None, headers)["status"] == "success"
    assert watched.backend.received[-1].headers["traceparent"].endswith("-00")
    watched.collector.trace(watched.caller.call("read")["trace_id"], 4)
    assert unsampled not in {span.trace for span in watched.collector.spans()}


def test_a_call_in_a_trace_of_another_name_links_to_the_callers_span(watched):
    reply = watched.caller.call("inline", None, traced()[1], trace_id="ticket-7")
    own = reply["call_id"][:16]
    [span] = eventually(lambda: [span for span in watched.collector.spans() if span.id == own])
    assert (span.parent, span.links) == ("", [CALLERS_SPAN])
    assert span.trace in watched.backend.received[-1].headers["traceparent"]


def test_a_workflows_steps_are_beneath_it(watched):
    spans = named(watched.collector.trace(watched.caller.call("flow")["trace_id"], 10))
    steps = [spans["execute_tool read"], spans["execute_tool write"]]
    assert [step.attributes["reach.step"] for step in steps] == ["first", "second"]
    assert {step.parent for step in steps} == {spans["execute_tool flow"].id}


def test_a_called_agents_calls_are_beneath_the_call_that_delegated(watched):
    def think(request):
        Agent(watched, "aide", request.headers["Reach-Delegation"]).call("read")
        return completion("Done.")

    watched.backend.on("/a/chat/completions", think)

    reply = watched.caller.call("ask", {"message": "Go."})

    spans = named(watched.collector.trace(reply["trace_id"], 8))
    outer, inner = spans["execute_tool ask"], spans["execute_tool read"]
    assert (inner.parent, inner.attributes["agent_id"]) == (outer.id, "aide")
    assert (outer.failed, outer.attributes["agent_id"]) == (False, "watched")


@pytest.mark.parametrize(("verdict", "then"), [("approve", ["queue", "attempt"]), ("reject", [])])
def test_a_wait_for_approval_is_a_span_until_the_decision(watched, verdict, then):
    reply = watched.caller.call("held")
    before = time.time_ns()
    watched.admin.post(f"approvals/{reply['call_id']}/{verdict}")
    after = time.time_ns()

    spans = watched.collector.trace(reply["trace_id"], 3 + len(then))

    parts = [span for span in spans if span.parent and span.name != "accept"]
    assert [part.name for part in parts] == ["approval", *then]
    assert before < parts[0].end < after


def test_model_rounds_and_their_calls_share_the_trace(watched):
    trace, headers = traced()
    watched.backend.on("/v1/chat/completions", says(Calls("inline")), says("Done."))
    body = {"model": "talker", "messages": [{"role": "user", "content": "the-prompt"}]}
    body["tools"] = [{"type": "function", "function": {"name": "inline"}}]

    assert watched.caller.post("/v1/chat/completions", body, headers).http_status == 200

    eventually(lambda: sum(s.name == "chat talker" for s in watched.collector.trace(trace, 5)) == 2)
    spans = named(watched.collector.trace(trace, 5))
    assert spans["chat talker"].attributes["gen_ai.usage.input_tokens"] == 10
    assert "execute_tool inline" in spans
    ids = {CALLERS_SPAN, *(span.id for span in watched.collector.trace(trace, 5))}
    assert {span.parent for span in spans.values()} <= ids
    assert b"the-prompt" not in b"".join(watched.collector.bodies())


def test_without_an_endpoint_the_sdk_is_never_imported(watched):
    code = (
        "import sys, reach_site.wsgi, reach_site.urls;"
        "print([m for m in sys.modules if m.startswith(('opentelemetry', 'prometheus'))])"
    )
    done = watched.run("shell", "--no-imports", "-c", code, OTEL_EXPORTER_OTLP_ENDPOINT="")
    assert done.stdout == "[]\n"
