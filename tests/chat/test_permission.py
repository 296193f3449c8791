import time

import openai
import pytest

from policies.keys import revoke_key
from policies.models import AgentKey
from reach_core.stores import release_database
from tests.chat.scripted import Calls, says
from tests.support.gateway import Agent

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize(
    ("rules", "refusal"),
    [
        (None, openai.NotFoundError),
        ([{}, {"allowed": False}], openai.PermissionDeniedError),
        ([{"approval": True}], openai.PermissionDeniedError),
        ([{"when": "args.temperature < 0.5"}], openai.PermissionDeniedError),
    ],
)
def test_using_a_model_needs_a_rule_that_allows_it(ops, model, chat, rules, refusal):
    model.script(says("Hello."))
    agent = ops.agent(model.rule | {"when": "args.temperature < 1.5"})
    assert chat(agent).ask(temperature=1.0).text == "Hello."

    ops.permit(agent, *(model.rule | rule for rule in rules or ()))

    with pytest.raises(refusal):
        chat(agent).ask(temperature=1.0)
    assert len(model.received) == 1


def test_a_rate_limit_counts_requests_and_not_rounds(ops, backend, model, any_way):
    tool = ops.tool(backend.transport())
    talk = any_way(ops.agent(model.rule | {"rate_limit": "2/min"}, tool))
    model.script(says(Calls(tool)), says(Calls(tool)), says("Done."))

    assert [talk.ask(tools=[tool]).text for _ in range(2)] == ["Done.", "Done."]

    with pytest.raises(openai.RateLimitError) as limited:
        talk.ask(tools=[tool])
    assert int(limited.value.response.headers["Retry-After"]) > 0


@pytest.mark.parametrize("then", ["suspend", "approval"])
def test_an_agent_that_runs_away_is_stopped_between_rounds(ops, backend, model, chat, then):
    tool = ops.tool(backend.transport(), input_schema={"properties": {}})
    agent = ops.agent(model.rule, tool, runaway={"identical_failures": 2, "then": then})
    model.script(says(Calls(tool, {"wrong": 1})))

    with pytest.raises(openai.PermissionDeniedError, match="is suspended"):
        chat(agent).ask(tools=[tool])

    assert len(model.received) == 2


def test_a_key_revoked_during_a_round_runs_none_of_its_calls(ops, backend, model, chat):
    tool = ops.tool(backend.transport())
    agent = ops.agent(model.rule, tool)

    def once_revoked(request):
        revoke_key(AgentKey.objects.get(agent__name=agent.name), "tests")
        release_database()
        # Every process follows within a second.
        time.sleep(1.5)
        return says(Calls(tool))(request)

    model.script(once_revoked)

    with pytest.raises(openai.AuthenticationError):
        chat(agent).ask(tools=[tool])
    assert (len(model.received), backend.received) == (1, [])


def test_models_lists_only_those_that_the_agent_may_use(ops, model, chat):
    allowed, other = chat(ops.agent(model.rule)).sdk, chat(ops.agent()).sdk

    assert [each.id for each in allowed.models.list()] == [model.name]
    assert allowed.models.retrieve(model.name).object == "model"
    assert list(other.models.list()) == []
    with pytest.raises(openai.NotFoundError, match="needs a rule"):
        other.models.retrieve(model.name)


def test_a_wrong_key_is_an_authentication_error(gateway, chat):
    with pytest.raises(openai.AuthenticationError) as refused:
        chat(Agent(gateway, "nobody", "wrong")).ask()

    assert refused.value.type == "authentication_error"


def test_a_bad_request_names_its_fault_and_never_reaches_the_model(ops, model):
    agent, chat = ops.agent(model.rule), {"model": model.name, "messages": HELLO}
    model.script(says("Never."))

    for path, body, words in [
        ("chat/completions", b"{", "not valid JSON"),
        ("chat/completions", b"[1]", "must be an object"),
        ("chat/completions", {"messages": HELLO}, "model"),
        ("chat/completions", chat | {"messages": ["Hello"]}, "messages[0]"),
        ("chat/completions", chat | {"n": 2}, "n"),
        ("chat/completions", chat | {"tools": [{"function": {}}]}, "tools[0] has no name"),
        ("chat/completions", chat | {"reach": {"max_round": 2}}, "max_rounds"),
        ("responses", {"model": model.name, "input": 7.5, "background": True}, "background"),
    ]:
        refused = agent.post(f"/v1/{path}", body)
        assert refused.outcome == (400, "invalid_request")
        assert words in refused["error"]["message"]
    assert agent.post("/v1/embeddings", chat).outcome == (404, "not_found")
    assert model.received == []
