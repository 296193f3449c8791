"""A model server that says what a test tells it to, in both APIs, streamed or not."""

import json
from dataclasses import dataclass, field
from itertools import count

import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

from tests.support.backend import Answer, Backend
from tests.support.ops import unique

SECRET = "sk-model-secret-5f1c"
_ids = count(1)
_HTTP = openai.DefaultHttpxClient(trust_env=False)


@dataclass
class Calls:
    name: str
    arguments: object = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{next(_ids)}")

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


def stream_of(events, end=b""):
    lines = (b"data: " + json.dumps(event).encode() + b"\n\n" for event in events)

    def body():
        yield from lines
        yield end

    return Answer(body(), headers={"Content-Type": "text/event-stream"})


def chunk(delta=None, finish_reason=None):
    return {"choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish_reason}]}


def says(*parts):
    """One round: texts, `Calls`, and for Responses whole items."""

    def answer(request):
        render = _response if request.path.endswith("responses") else _completion
        return render(parts, request.json.get("stream"))

    return answer


class Model(Backend):
    def __init__(self, ops):
        super().__init__()
        self.name = unique("model")
        auth = {"type": "api_token", "token": SECRET}
        ops.apply(models={self.name: {"base_url": f"{self.url}/v1", "model": "m1", "auth": auth}})
        self.rule = {"resource": f"model://{self.name}", "action": "execute"}

    def script(self, *rounds):
        self.received.clear()
        self.on("*", *rounds)

    def conversation(self, round=-1):
        body = self.received[round].json
        return body.get("messages") or body["input"]

    def results(self, round=-1):
        """What the model was told of each call, by the call's id."""
        return {
            item.get("tool_call_id") or item["call_id"]: json.loads(
                item.get("content") or item["output"]
            )
            for item in self.conversation(round)
            if item.get("role") == "tool" or item.get("type") == "function_call_output"
        }

    def tools(self, round=0):
        tools = [tool.get("function", tool) for tool in self.received[round].json["tools"]]
        return {tool["name"]: tool for tool in tools}


@dataclass
class Said:
    text: str
    calls: list
    tokens: tuple
    reach: dict
    is_complete: bool
    # What a client adds to its conversation.
    items: list


class Talk:
    """The official SDK, in one of its four ways."""

    def __init__(self, api, streams, model, agent, **settings):
        self.api, self.streams, self.model = api, streams, model
        url = f"{agent.gateway.url}/v1"
        settings = {"max_retries": 0, "http_client": _HTTP} | settings
        self.sdk = openai.OpenAI(base_url=url, api_key=agent.key, **settings)

    def ask(self, conversation="Hello", tools=(), reach=None, **more):
        if isinstance(conversation, str):
            conversation = [{"role": "user", "content": conversation}]
        functions = [{"name": tool} if isinstance(tool, str) else tool for tool in tools]
        more = {"model": self.model.name, "extra_body": reach and {"reach": reach}} | more
        if functions:
            more["tools"] = [*map(self.function, functions)]
        return (self._chat if self.api == "chat" else self._respond)(conversation, more)

    def function(self, function):
        return {"type": "function", **({"function": function} if self.api == "chat" else function)}

    def result(self, call_id, result):
        if self.api == "chat":
            return {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)}
        return {"type": "function_call_output", "call_id": call_id, "output": json.dumps(result)}

    def _chat(self, messages, more):
        if self.streams:
            # The SDK's own accumulator, which its stream() offers only with strict tools.
            state, reach = ChatCompletionStreamState(), None
            more |= {"stream": True, "stream_options": {"include_usage": True}}
            for piece in self.sdk.chat.completions.create(messages=messages, **more):
                state.handle_chunk(piece)
                reach = getattr(piece, "reach", reach)
            reply = state.current_completion_snapshot
        else:
            reply = self.sdk.chat.completions.create(messages=messages, **more)
            reach = reply.reach
        choice, usage = reply.choices[0], reply.usage
        calls = [
            (c.id, c.function.name, c.function.arguments) for c in choice.message.tool_calls or ()
        ]
        is_complete = choice.finish_reason == ("tool_calls" if calls else "stop")
        tokens = (usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens)
        items = [choice.message.model_dump(exclude_none=True)]
        return Said(choice.message.content or "", calls, tokens, reach, is_complete, items)

    def _respond(self, items, more):
        if self.streams:
            with self.sdk.responses.stream(input=items, **more) as stream:
                events = list(stream)
            reply = events[-1].response
            assert [event.sequence_number for event in events] == list(range(len(events)))
            assert events[0].response.id == reply.id
            texts = [event.delta for event in events if event.type == "response.output_text.delta"]
            assert "".join(texts) == reply.output_text
            done = [event for event in events if event.type == "response.output_item.done"]
            assert [(e.output_index, e.item.id) for e in done] == [
                *enumerate(item.id for item in reply.output)
            ]
        else:
            reply = self.sdk.responses.create(input=items, **more)
        self.response_id = reply.id
        calls = [
            (i.call_id, i.name, i.arguments) for i in reply.output if i.type == "function_call"
        ]
        tokens = (reply.usage.input_tokens, reply.usage.input_tokens_details.cached_tokens)
        items = [item.model_dump(exclude_none=True) for item in reply.output]
        return Said(
            reply.output_text, calls, tokens, reply.reach, reply.status == "completed", items
        )


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def _completion(parts, streams):
    text = "".join(part for part in parts if isinstance(part, str))
    calls = [part for part in parts if isinstance(part, Calls)]
    reason = "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    usage["prompt_tokens_details"] = {"cached_tokens": 3}

    def spelt(call, arguments):
        function = {"name": call.name, "arguments": arguments}
        return {"id": call.id, "type": "function", "function": function}

    if not streams:
        message = {"role": "assistant", "content": text or None}
        message |= {"tool_calls": [spelt(call, call.text) for call in calls]} if calls else {}
        return {
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": usage,
        }
    events = [chunk({"role": "assistant"}), *(chunk({"content": p}) for p in _pieces(text))]
    for index, call in enumerate(calls):
        pieces = [spelt(call, ""), *({"function": {"arguments": p}} for p in _pieces(call.text))]
        events += [chunk({"tool_calls": [{"index": index, **piece}]}) for piece in pieces]
    ending = [chunk(finish_reason=reason), {"choices": [], "usage": usage}]
    return stream_of(events + ending, b"data: [DONE]\n\n")


def _item(part):
    if isinstance(part, Calls):
        call = {"call_id": part.id, "name": part.name, "arguments": part.text}
        return {"type": "function_call", "id": f"fc_{next(_ids)}", **call}
    if isinstance(part, str):
        content = [{"type": "output_text", "text": part, "annotations": []}]
        return {
            "type": "message",
            "id": f"msg_{next(_ids)}",
            "role": "assistant",
            "content": content,
        }
    return part


def _response(parts, streams):
    usage = {"input_tokens": 10, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 3}}
    output = [*map(_item, parts)]
    response = {"id": f"upstream_{next(_ids)}", "status": "completed", "error": None}
    response |= {"output": output, "usage": usage}
    if not streams:
        return response
    events = [{"type": "created", "response": response | {"output": [], "status": "in_progress"}}]
    for index, item in enumerate(output):
        steps = [{"type": "output_item.added", "item": item}]
        if item["type"] == "message":
            [part], at = item["content"], {"content_index": 0, "item_id": item["id"]}
            steps = [
                {"type": "output_item.added", "item": item | {"content": []}},
                {"type": "content_part.added", "part": part | {"text": ""}, **at},
                *(
                    {"type": "output_text.delta", "delta": piece, "logprobs": [], **at}
                    for piece in _pieces(part["text"])
                ),
                {"type": "output_text.done", "text": part["text"], "logprobs": [], **at},
            ]
        elif item["type"] == "function_call":
            steps += [{"type": "function_call_arguments.delta", "delta": item["arguments"]}]
        steps += [{"type": "output_item.done", "item": item}]
        events += [step | {"output_index": index} for step in steps]
    events += [{"type": "completed", "response": response}]
    return stream_of(
        event | {"type": f"response.{event['type']}", "sequence_number": number}
        for number, event in enumerate(events)
    )
