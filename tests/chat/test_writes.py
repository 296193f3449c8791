import openai
import pytest

from tests.chat.scripted import Calls, says
from tests.support.backend import Answer
from tests.support.waiting import eventually

FAILS = Answer({"error": {"message": "overloaded"}}, 500, {"Retry-After": "0"})


@pytest.fixture
def write(ops, backend):
    return ops.tool(backend.transport("/", {"id": 7}, method="POST"))


def test_identical_writes_in_one_exchange_run_once(ops, backend, model, any_way, write):
    model.script(
        says(Calls(write, '{"a": 1, "b": 2}', "first"), Calls(write, '{"b":2,"a":1}', "twin")),
        says(Calls(write, {"a": 1, "b": 2}, "later"), Calls(write, {"a": 2}, "other")),
        says("Done."),
    )

    any_way(ops.agent(model.rule, write)).ask(tools=[write])

    assert [request.json for request in backend.received] == [{"a": 1, "b": 2}, {"a": 2}]
    results = model.results()
    assert all(result["data"] == {"id": 7} for result in results.values())
    assert [name for name, result in results.items() if "note" in result] == ["twin", "later"]


def test_the_sdks_retry_goes_on_after_the_write_and_a_new_prompt_writes_anew(
    ops, backend, model, any_way, write
):
    talk = any_way(ops.agent(model.rule, write), max_retries=2)
    model.script(says(Calls(write, id="w")), FAILS, says(Calls(write, id="again")), says("Done."))

    assert talk.ask(tools=[write]).text == "Done."

    assert len(backend.received) == 1
    assert model.results(2)["w"]["data"] == {"id": 7}
    # This one's retry must not be taken for a retry of the first.
    model.script(FAILS, says(Calls(write)), says("Done again."))
    assert talk.ask(tools=[write]).text == "Done again."
    assert len(backend.received) == 2


def test_the_sdks_retry_after_a_timeout_joins_the_write_that_is_running(ops, backend, model, chat):
    write = ops.tool(backend.transport("/", backend.hang, method="POST"))
    talk = chat(ops.agent(model.rule, write), max_retries=3, timeout=2)

    def releases_on_retry(request):
        if request.headers["x-stainless-retry-count"] != "0":
            backend.released.set()

    http = openai.DefaultHttpxClient(trust_env=False, event_hooks={"request": [releases_on_retry]})
    talk.sdk = talk.sdk.with_options(http_client=http)
    model.script(says(Calls(write, id="w")), says("Done."))

    assert talk.ask(tools=[write]).text == "Done."

    assert len(backend.received) == 1
    assert model.results()["w"]["data"] == {"released": True}
    # The first try goes on too, and must not take an answer from the next test's script.
    eventually(lambda: len(model.received) >= 3)


def test_other_clients_are_told_of_the_write_and_not_invited_to_retry(ops, backend, model, write):
    agent = ops.agent(model.rule, write)
    body = {
        "model": model.name,
        "messages": [{"role": "user", "content": "Order it."}],
        "tools": [{"type": "function", "function": {"name": write}}],
    }
    model.script(FAILS, says(Calls(write)), FAILS, says("Done."))

    before = agent.post("/v1/chat/completions", body)
    after = agent.post("/v1/chat/completions", body, {"Idempotency-Key": "k1"})
    again = agent.post("/v1/chat/completions", body, {"Idempotency-Key": "k1"})

    assert (before.outcome, after.outcome) == ((502, "backend_failed"), (424, "backend_failed"))
    assert after.response.headers["x-should-retry"] == "false"
    assert [(w["tool_id"], w["status"]) for w in after["error"]["writes"]] == [(write, "success")]
    assert (again["choices"][0]["message"]["content"], len(backend.received)) == ("Done.", 1)


def test_a_write_is_still_told_as_made_after_its_rule_is_withdrawn(ops, model, chat, write):
    agent, theirs = ops.agent(model.rule, write), {"name": "ask", "parameters": {}}
    talk = chat(agent)
    model.script(says(Calls(write, id="w"), Calls("ask", id="a")), says("Done."))
    first = talk.ask("Order it.", [write, theirs])

    ops.permit(agent, model.rule)
    talk.ask(
        [{"role": "user", "content": "Order it."}, *first.items, talk.result("a", 1)], [theirs]
    )

    assert model.results()["w"]["status"] == "success" and "data" not in model.results()["w"]


def test_a_later_exchange_joins_a_write_that_waits_for_approval(ops, backend, model, chat):
    tool = ops.tool(backend.transport(method="POST"))
    agent = ops.agent(model.rule, {"resource": tool, "action": "write", "approval": True})
    model.script(says(Calls(tool, {"amount": 5})))

    first, second = (chat(agent).ask(text, tools=[tool]) for text in ("Refund", "Is it done?"))

    assert "awaiting approval" in first.text
    assert second.text == first.text
