"""All agents share the provider's account, and with it whatever is stored there."""

import openai
import pydantic
import pytest

from tests.chat.scripted import Talk, says
from tests.support.ops import unique

USER = {"role": "user", "content": "Hello"}
FILE = {"type": "input_file", "file_id": "theirs"}
CHAT_FILE = {"type": "file", "file": {"file_id": "theirs"}}
NAMING = {
    "responses": {
        "input[0].content[0].file_id": {"input": [USER | {"content": [FILE]}]},
        "input[0].id": {"input": [{"id": "theirs"}]},
        "input[1].id": {"input": [USER, {"type": "reasoning", "id": "theirs", "summary": []}]},
        "input[2].id": {"input": [USER, USER, USER | {"type": "item_reference", "id": "theirs"}]},
        "input[0].output[0].file_id": {
            "input": [{"type": "function_call_output", "call_id": "c", "output": [FILE]}]
        },
        "tools[0].vector_store_ids": {
            "tools": [{"type": "file_search", "vector_store_ids": ["theirs"]}]
        },
        "tools[0].container": {"tools": [{"type": "code_interpreter", "container": "theirs"}]},
        "tools[0].container.file_ids": {"tools": [{"container": {"file_ids": ["theirs"]}}]},
        "prompt.id": {"prompt": {"id": "theirs"}},
        "prompt.variables.metadata.file_id": {"prompt": {"variables": {"metadata": FILE}}},
        "invented_id": {"invented_id": "theirs"},
        "google.cached_content": {"google": {"cachedContent": "theirs"}},
    },
    "chat/completions": {
        "messages[0].content[0].file.file_id": {"messages": [USER | {"content": [CHAT_FILE]}]},
        "messages[0].audio.id": {"messages": [{"role": "assistant", "audio": {"id": "theirs"}}]},
        "previous_response_id": {"messages": [USER], "previous_response_id": "theirs"},
        "conversation": {"messages": [USER], "conversation": "theirs"},
    },
}


def test_an_id_at_the_provider_is_passed_on_only_once_ops_share_it(ops, model):
    name, settings = unique("model"), {"base_url": f"{model.url}/v1"}
    ops.apply(models={name: settings})
    agent = ops.agent({"resource": f"model://{name}", "action": "execute"})
    model.script(says("Hello."))

    def replies():
        for path, bodies in NAMING.items():
            for param, body in bodies.items():
                yield param, agent.post(f"/v1/{path}", {"model": name, **body})

    for param, reply in replies():
        assert (reply.outcome, reply["error"]["param"]) == ((403, "reference_not_allowed"), param)
        assert "shared_ids" in reply["error"]["message"]
    assert model.received == []

    ops.apply(models={name: settings | {"shared_ids": ["theirs"]}})
    assert {reply.http_status for _, reply in replies()} == {200}


@pytest.mark.parametrize("streams", [False, True])
def test_what_the_provider_gave_can_be_named_by_its_owner_alone(ops, model, streams):
    owner, other = (Talk("responses", streams, model, ops.agent(model.rule)) for _ in "ab")
    ran = {"type": "code_interpreter_call", "id": "ci_1", "container_id": "cntr_1"}
    searched = {"type": "tool_search_call", "id": "ts_1", "arguments": {"id": "made_up"}}
    model.script(says(ran, searched, "Done."), says("Again."))
    said = owner.ask()
    back = [USER, *said.items[:-1], {"type": "item_reference", "id": said.items[-1]["id"]}]

    assert owner.ask(back).text == "Again."
    with pytest.raises(openai.PermissionDeniedError, match="ci_1"):
        other.ask(back)
    with pytest.raises(openai.PermissionDeniedError, match="made_up"):
        owner.ask([{"id": "made_up"}])


def test_ids_that_refer_to_nothing_stored_are_passed_on(ops, model):
    schema = {"type": "object", "default": {"order_id": "A1"}}
    cited = {"type": "output_text", "text": "See.", "annotations": [{"file_id": "file_1"}]}
    conversation = [
        {"type": "reasoning", "id": "rs_old", "encrypted_content": "x"},
        {"type": "message", "id": "msg_old", "role": "assistant", "content": [cited]},
        {"type": "function_call", "id": "fc_old", "call_id": "c", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "{}"},
    ]
    model.script(says("Hello."))

    talk = Talk("responses", False, model, ops.agent(model.rule))
    own = {"metadata": {"order_id": "A1"}, "extra_body": {"reach": {"trace_id": unique()}}}
    talk.ask(conversation, [{"name": "f", "parameters": schema}], **own)

    assert model.conversation() == conversation


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_a_parsed_answer_can_be_sent_back_whatever_its_fields_are_called(ops, model):
    class Order(pydantic.BaseModel):
        order_id: str

    talk = Talk("chat", False, model, ops.agent(model.rule))
    model.script(says('{"order_id": "A1"}'), says("Again."))
    reply = talk.sdk.chat.completions.parse(
        model=model.name, messages=[USER], response_format=Order
    )

    assert talk.ask([USER, reply.choices[0].message, USER]).text == "Again."


def test_a_prompts_variables_and_the_clients_own_labels_are_no_references(ops, model):
    talk = Talk("responses", False, model, ops.agent(model.rule))
    prompt = {"variables": {"customer_id": "C1", "conversation": "Hello."}}
    model.script(says("Hello."))

    talk.ask(extra_body={"prompt": prompt, "continuation_id": "mine"})

    assert model.received[0].json["prompt"] == prompt


def test_a_shells_calls_can_be_sent_back_and_answered_by_their_owner_alone(ops, model):
    owner, other = (Talk("responses", False, model, ops.agent(model.rule)) for _ in "ab")
    container = {"type": "container_reference", "container_id": "cntr_2"}
    hosted = {"type": "shell_call", "id": "sh_1", "call_id": "c1", "environment": container}
    local = {"type": "local_shell_call", "id": "lsh_1", "call_id": "c2"}
    model.script(says(hosted, local), says("Again."))
    answer = {"type": "local_shell_call_output", "id": "c2", "output": "{}"}

    assert owner.ask([USER, *owner.ask().items, answer]).text == "Again."
    with pytest.raises(openai.PermissionDeniedError, match="cntr_2"):
        other.ask(extra_body={"tools": [{"type": "shell", "environment": container}]})
