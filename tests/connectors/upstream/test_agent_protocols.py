import base64

import pytest

from executor import snapshot
from executor.probing import probe_named
from tests.connectors.upstream.agents import CARD, card, completion, result, said, task
from tests.support.backend import HANG_UP, Answer
from tests.support.waiting import eventually

HELLO = {"message": "How were sales?"}


def methods(agent):
    return [request.json["method"] for request in agent.asked]


def test_an_a2a_agent_gets_the_message_and_its_own_credential(ops, callee):
    analyst = callee(endpoint={"auth": {"type": "api_token", "token": "the-endpoints-secret"}})
    analyst.answers(result({"message": said("Up 4%.", "I was sent the-endpoints-secret")}))
    caller = ops.agent(analyst.tool)

    replies = [caller.call(analyst.tool, HELLO) for _ in range(2)]

    assert [reply["data"] for reply in replies] == ["Up 4%.\nI was sent [secret]"] * 2
    sent = analyst.asked[0]
    assert sent.json["params"]["message"] == {
        "messageId": replies[0]["call_id"],
        "role": "ROLE_USER",
        "parts": [{"text": "How were sales?"}],
    }
    assert sent.headers["A2A-Version"] == "1.0"
    assert sent.headers["Authorization"] == "Bearer the-endpoints-secret"
    assert caller.key not in str(sent.headers)
    assert [request.path for request in analyst.server.received].count(CARD) == 1


def test_a_tool_asks_for_a_message_unless_it_has_its_own_schema(ops, callee):
    schema = {"type": "object", "properties": {"order": {"type": "integer"}}}
    plain, own = callee(), callee(tool={"input_schema": schema})
    own.answers(result({"message": said("ok")}))
    caller = ops.agent(plain.tool, own.tool)

    assert caller.call(plain.tool, {"order": 1}).outcome == (400, "invalid_arguments")
    assert caller.call(own.tool, {"order": 9123456789012345677})["data"] == "ok"
    assert own.asked[0].json["params"]["message"]["parts"] == [
        {"text": '{"order":9123456789012345677}'},
        {"data": {"order": 9123456789012345677}},
    ]


def test_a_task_is_followed_through_failed_polls_and_sent_once(ops, callee):
    analyst = callee()
    done = task("COMPLETED", "Done.", artifact=[{"data": {"total": 7}}])
    analyst.answers(
        result({"task": task("SUBMITTED")}),
        Answer(status=503),
        HANG_UP,
        result(task("WORKING")),
        result(done),
    )

    assert ops.agent(analyst.tool).call(analyst.tool, HELLO)["data"] == {"total": 7}
    assert methods(analyst) == ["SendMessage", *["GetTask"] * 4]


def test_a_task_that_outlasts_the_deadline_is_cancelled_and_unknown(ops, callee):
    analyst = callee(tool={"timeout_seconds": 2})
    analyst.answers(result({"task": task("WORKING")}), result(task("WORKING")))

    reply = ops.agent(analyst.tool).call(analyst.tool, HELLO)

    assert reply.outcome == (424, "outcome_unknown")
    assert "did not finish in time" in reply["error"]["message"]
    eventually(lambda: methods(analyst).count("CancelTask") == 1)


def test_a_question_is_told_and_only_its_addressee_can_answer_it(ops, callee):
    analyst, paused = callee(), task("INPUT_REQUIRED", "Which year?")
    analyst.answers(*[result({"task": paused})] * 2, result(task("COMPLETED", "Up 4%.")))
    caller, other = ops.agent(analyst.tool), ops.agent(analyst.tool)

    asked = caller.call(analyst.tool, HELLO)
    answer = {"message": "2031", "continues_call": asked["call_id"]}

    assert asked.outcome == (424, "backend_rejected")
    assert asked["error"]["details"] == "Which year?"
    assert asked["call_id"] in asked["error"]["hint"]
    assert other.call(analyst.tool, answer).outcome == (400, "invalid_arguments")
    assert caller.call(analyst.tool, answer)["data"] == "Up 4%."
    resumed = analyst.asked[1].json["params"]["message"]
    assert (resumed["taskId"], resumed["contextId"]) == ("task/1", "talk-1")


@pytest.mark.parametrize(
    ("answers", "code", "words"),
    [
        ([result({"task": task("FAILED", "No data.")})], "outcome_unknown", "No data."),
        ([result({"task": task("CANCELED")})], "outcome_unknown", "was cancelled"),
        ([result({"task": task("REJECTED", "Not mine.")})], "backend_rejected", "Not mine."),
        ([result({"task": task("AUTH_REQUIRED")})], "backend_rejected", "authorisation"),
        ([{"error": {"code": -32602, "message": "Bad part."}}], "backend_rejected", "Bad part."),
        ([{"error": {"code": -32603, "message": "Oops."}}], "outcome_unknown", "Oops."),
        ([Answer(b"<html>")], "outcome_unknown", "does not follow the a2a protocol"),
        ([HANG_UP], "outcome_unknown", "was lost"),
        (
            [result({"task": task("WORKING")}), {"error": {"code": -32001, "message": "Gone."}}],
            "outcome_unknown",
            "took the task",
        ),
    ],
)
def test_a_failure_is_told_plainly_and_the_message_is_not_sent_again(
    ops, callee, answers, code, words
):
    analyst = callee()
    analyst.answers(*answers)

    reply = ops.agent(analyst.tool).call(analyst.tool, HELLO)

    assert reply.outcome == (424, code)
    assert words in str(reply["error"])
    assert methods(analyst).count("SendMessage") == 1


@pytest.mark.parametrize("broken", [Answer(status=500), {"url": "/", "protocolVersion": "0.3.0"}])
def test_a_card_that_cannot_be_used_means_that_nothing_was_sent(ops, callee, broken):
    analyst = callee()
    analyst.server.on(CARD, broken)

    reply = ops.agent(analyst.tool).call(analyst.tool, HELLO)

    assert reply.outcome == (502, "backend_failed")
    assert "card" in reply["error"]["message"]
    assert not analyst.asked
    assert not probe_named(snapshot.refresh(), analyst.tool).ok


def test_a_card_chooses_the_binding_and_path_but_never_the_origin(ops, callee, backend):
    analyst = callee()
    analyst.server.on(CARD, card(f"{backend.url}/rest", "HTTP+JSON", tenant="acme"))
    analyst.server.on("/rest/acme/message:send", {"task": task("WORKING")})
    analyst.server.on("/rest/acme/tasks/task%2F1", task("COMPLETED", artifact=["Up 4%."]))

    assert ops.agent(analyst.tool).call(analyst.tool, HELLO)["data"] == "Up 4%."
    assert not backend.received
    assert "HTTP+JSON" in probe_named(snapshot.refresh(), analyst.tool).message


def test_an_agent_without_a_card_is_sent_json_rpc_at_its_url(ops, callee):
    analyst = callee()
    analyst.server.on(CARD, Answer(status=404))
    analyst.server.on("/", result({"message": said("Here.")}))

    assert ops.agent(analyst.tool).call(analyst.tool, HELLO)["data"] == "Here."


def test_a_field_filter_keeps_fields_of_data_and_withholds_anything_else(ops, callee):
    analyst, data = callee(), {"data": {"total": 7, "phone": "555"}}
    chart = {"raw": base64.b64encode(b"PNG").decode(), "mediaType": "image/png"}
    messages = [said(data), said("555"), said("555", data, chart)]
    analyst.answers(*(result({"message": message}) for message in messages))
    filtered = ops.agent({"resource": analyst.tool, "action": "*", "field_filter": ["total"]})

    seen = [filtered.call(analyst.tool, HELLO)["data"] for _ in messages]

    assert seen == [{"total": 7}, None, None]
    image = {"content_type": "image/png", "size": 3, "base64": chart["raw"]}
    assert ops.agent(analyst.tool).call(analyst.tool, HELLO)["data"] == {
        "parts": [{"text": "555"}, data, {"attachment": image}]
    }


def test_an_openai_compatible_agent_is_asked_for_a_completion(ops, callee):
    analyst = callee("openai")
    wants_tools = {"choices": [{"message": {"tool_calls": [{"id": "1"}]}}]}
    analyst.answers(completion("Up 4%."), completion("Up", finish_reason="length"), wants_tools)
    caller = ops.agent(analyst.tool)

    whole, cut, failed = (caller.call(analyst.tool, HELLO) for _ in range(3))

    assert (whole["data"], whole["truncated"]) == ("Up 4%.", None)
    assert cut["truncated"]["more"]
    assert failed.outcome == (424, "outcome_unknown")
    assert analyst.asked[0].json == {
        "model": analyst.name,
        "messages": [{"role": "user", "content": "How were sales?"}],
    }
    assert analyst.asked[0].headers["Reach-Delegation"]
    assert probe_named(snapshot.refresh(), analyst.tool).ok


def test_a_changed_endpoint_is_used_at_once(ops, callee):
    analyst, moved = callee("openai"), callee("openai")
    analyst.answers(completion("old"))
    moved.answers(completion("new"))
    caller = ops.agent(analyst.tool)

    assert caller.call(analyst.tool, HELLO)["data"] == "old"
    ops.apply(agents=[{"name": analyst.name, "endpoint": moved.endpoint}])
    assert caller.call(analyst.tool, HELLO)["data"] == "new"
