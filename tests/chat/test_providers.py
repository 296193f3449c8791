"""What real providers send, and how they fail."""

import json
import threading

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.api.chat.pieces import StreamScrubber
from tests.chat.scripted import SECRET, Calls, Talk, chunk, says, stream_of
from tests.support.backend import Answer
from tests.support.waiting import eventually

HELLO = [{"role": "user", "content": "Hello"}]


def piece(index=None, id=None, name=None, arguments=None, **more):
    function = {"name": name, "arguments": arguments}
    return chunk({"tool_calls": [{"index": index, "id": id, "function": function, **more}]})


STREAMED_CALLS = {
    "one index for both": [(0, "a", "TOOL", '{"n":1}'), (0, "b", "TOOL", '{"n":2}')],
    "interleaved": [
        *((0, "a", "TOOL", '{"n"'), (1, "b", "TOOL", '{"n"')),
        *((0, None, None, ":1}"), (1, None, None, ":2}")),
    ],
    "interleaved at one index": [
        *((0, "a", "TOOL", '{"n"'), (0, "b", "TOOL", '{"n"')),
        *((0, "a", "TOOL", ":1}"), (0, "b", None, ":2}")),
    ],
    "no index": [
        (None, "a", "TOOL", '{"n"'),
        (None, "", "", ":1}"),
        (None, "b", "TOOL", '{"n":2}'),
    ],
    "no ids": [(0, None, "TOOL", '{"n":1}'), (1, None, "TOOL", '{"n":2}')],
    "one id for both": [(0, "a", "TOOL", '{"n":1}'), (1, "a", "TOOL", '{"n":2}')],
}


@pytest.fixture
def tool(ops, backend):
    return ops.tool(backend.transport())


@pytest.fixture
def streamed(ops, model, tool):
    return Talk("chat", True, model, ops.agent(model.rule, tool))


@pytest.mark.parametrize("case", STREAMED_CALLS)
def test_two_streamed_calls_each_run_once(backend, model, tool, streamed, case):
    pieces = [piece(i, id, name and tool, text) for i, id, name, text in STREAMED_CALLS[case]]
    model.script(stream_of([*pieces, chunk(finish_reason="tool_calls")]), says("Done."))

    assert streamed.ask(tools=[tool]).text == "Done."

    assert sorted(request.target for request in backend.received) == ["/?n=1", "/?n=2"]
    calls = model.conversation()[1]["tool_calls"]
    assert [call["function"] for call in calls] == [
        {"name": tool, "arguments": text} for text in ('{"n":1}', '{"n":2}')
    ]
    assert [call["id"] for call in calls] == list(model.results())


def test_empty_arguments_run_and_unknown_fields_go_back(backend, model, tool, streamed):
    signed = {"google": {"thought_signature": "c2ln"}}
    thinking = [chunk({"reasoning_content": text}) for text in ("Let me ", "look.")]
    call = [piece(0, "a", tool, ""), piece(extra_content=signed), chunk(finish_reason="stop")]
    model.script(stream_of(thinking + call), says("Done."))

    streamed.ask(tools=[tool])

    assert [request.target for request in backend.received] == ["/"]
    message = model.conversation()[1]
    assert message["reasoning_content"] == "Let me look."
    function = {"name": tool, "arguments": "{}"}
    assert message["tool_calls"] == [
        {"id": "a", "type": "function", "function": function, "extra_content": signed}
    ]


@pytest.mark.parametrize("streams", [False, True])
def test_reasoning_goes_back_to_the_model_and_no_orphan_reaches_the_client(
    ops, model, tool, streams
):
    first, last = (
        {"type": "reasoning", "id": id, "summary": [], "encrypted_content": "x", "new": 1}
        for id in ("rs_1", "rs_2")
    )
    model.script(says(first, Calls(tool)), says(last, "Done."))

    talk = Talk("responses", streams, model, ops.agent(model.rule, tool))
    said = talk.ask(tools=[tool], store=False)

    assert model.conversation()[1] == first
    assert model.tools()[tool]["strict"] is False
    assert model.received[0].json["include"] == ["reasoning.encrypted_content"]
    assert [item["type"] for item in said.items] == ["reasoning", "message"]
    assert said.items[0]["id"] == "rs_2"


def test_a_call_is_not_run_when_the_model_is_cut_off_or_its_stream_breaks(
    backend, model, tool, streamed
):
    request = {"model": model.name, "messages": HELLO, "stream": True}
    request["tools"] = [streamed.function({"name": tool})]
    begun = piece(0, "a", tool, "")
    model.script(stream_of([begun, chunk(finish_reason="length")]), stream_of([begun]))

    *_, last = streamed.sdk.chat.completions.create(**request)
    with pytest.raises(openai.InternalServerError, match="ended before it was complete"):
        streamed.sdk.chat.completions.create(**request)

    assert (last.choices[0].finish_reason, backend.received) == ("length", [])


def test_a_model_that_ignores_stream_is_still_streamed(ops, model, tool, any_way):
    def whole(*parts):
        def answer(request):
            request.body = json.dumps(request.json | {"stream": False})
            return says(*parts)(request)

        return answer

    model.script(whole(Calls(tool)), whole("Done."))

    assert any_way(ops.agent(model.rule, tool)).ask(tools=[tool]).text == "Done."


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        (
            Answer({"error": {"message": f"Too long for {SECRET}"}}, 400),
            400,
            "Too long for [secret]",
        ),
        (Answer({"error": {"message": "Wrong key sk-mod***"}}, 401), 502, "answered 401."),
        (Answer({"error": "Slow down"}, 429, {"Retry-After": "7"}), 429, "Slow down"),
        (Answer(b"<html>"), 502, "not a JSON object"),
        (Answer({"choices": [7]}), 502, "does not have the API's form"),
        (Answer({"choices": []}), 502, "ended before it was complete"),
    ],
)
def test_a_models_failure_comes_in_openais_form(gateway, ops, model, chat, answer, status, words):
    model.script(answer)
    agent = ops.agent(model.rule)

    with pytest.raises(openai.APIStatusError) as failure:
        chat(agent).ask()

    assert failure.value.status_code == status
    assert failure.value.body.keys() == {"message", "type", "param", "code"}
    assert words in failure.value.body["message"] and "sk-mod" not in str(failure.value)
    assert failure.value.response.headers.get("Retry-After") == answer.headers.get("Retry-After")
    [record] = eventually(lambda: gateway.records(agent=agent.name, kind="model"))
    assert record["status"] != "success"


def test_a_failure_after_the_first_token_ends_the_stream_with_an_error(ops, model, tool, any_way):
    model.script(says("Looking.", Calls(tool)), Answer({"error": {"message": "It broke."}}, 500))

    with pytest.raises(openai.APIError, match="It broke"):
        any_way(ops.agent(model.rule, tool)).ask(tools=[tool])


def test_the_models_secret_is_scrubbed_even_when_it_comes_in_pieces(ops, model, any_way):
    model.script(says(f"The key is {SECRET}, not sk-"))

    assert any_way(ops.agent(model.rule)).ask().text == "The key is [secret], not sk-"


@given(st.lists(st.sampled_from(["sk-", "secret", "-1", "s", " ", "k-secret-"])))
def test_holding_back_loses_nothing_but_the_secret(pieces):
    scrubber = StreamScrubber(["sk-secret-1"])

    passed = "".join(map(scrubber.let_through, pieces)) + scrubber.rest()

    assert passed == "".join(pieces).replace("sk-secret-1", "[secret]")


def test_tokens_arrive_as_they_are_made_and_a_quiet_stream_has_heartbeats(gateway, ops, model):
    heard = threading.Event()

    def slowly():
        yield chunk({"content": "First"})
        heard.wait(30)
        yield chunk({"content": " and last."}, "stop")

    model.script(stream_of(slowly()))
    body, agent = {"model": model.name, "messages": HELLO, "stream": True}, ops.agent(model.rule)

    with gateway.http.stream("POST", "/v1/chat/completions", json=body, headers=agent.headers) as r:
        lines = filter(None, r.iter_lines())
        assert '"content":"First"' in next(lines)
        assert next(lines).startswith(":")
        heard.set()
        assert list(lines)[-1] == "data: [DONE]"


def test_nothing_is_run_for_a_client_that_has_gone(gateway, ops, backend, model, tool):
    agent = ops.agent(model.rule, tool)

    def goes_on():
        for _ in range(500):
            yield chunk({"content": "word "})
            model.released.wait(0.02)
        yield from (piece(0, "a", tool, "{}"), chunk(finish_reason="tool_calls"))

    model.script(stream_of(goes_on()), says("Done."))
    body = {"model": model.name, "messages": HELLO, "stream": True}
    body["tools"] = [{"type": "function", "function": {"name": tool}}]

    with gateway.http.stream("POST", "/v1/chat/completions", json=body, headers=agent.headers) as r:
        next(r.iter_lines())

    [record] = eventually(lambda: gateway.records(agent=agent.name, kind="model"))
    assert (record["status"], backend.received) == ("cancelled", [])
