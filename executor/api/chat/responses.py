"""Responses. The rounds are joined into one response, with its items and events renumbered."""

import time
from collections.abc import Collection, Generator, Iterator
from itertools import count

from executor.api.base import read
from executor.api.chat.dialect import Dialect, Ending, Events, ToolCall, Turn, tidy_call, unfinished
from executor.api.chat.pieces import StreamScrubber
from executor.api.chat.requests import ResponsesRequest
from executor.api.relay import event
from executor.errors import Refusal
from reach_core.jsontext import Document, Json
from reach_core.keys import new_id
from reach_core.words import quote

ENDS = ("response.completed", "response.incomplete", "response.failed")
CALLS = ("function_call", "custom_tool_call")
# Providers refuse a reasoning item that comes back without the call that followed it. So it is
# kept back, as calls are, until it is known that the client will see what follows.
KEPT_BACK = (*CALLS, "reasoning")
AS_BEGUN: dict[str, Document] = {"function_call": {"arguments": ""}, "message": {"content": []}}
SEALED_REASONING = "reasoning.encrypted_content"


class Responses(Dialect):
    path = "responses"
    format = "responses"
    history_key = "input"

    def __init__(self, body: Document) -> None:
        request = read(ResponsesRequest, body)
        for setting in ("background", "conversation"):
            if body.get(setting):
                message = f"{setting} is not supported. Send input or previous_response_id."
                raise Refusal("invalid_request", message, details={"param": setting})
        given = request.input
        history = [{"role": "user", "content": given}] if isinstance(given, str) else given
        super().__init__(request, body, history)
        self.id = f"resp_{self.id}"
        self.follows = request.previous_response_id
        self.can_be_followed = request.store is not False
        has_tools = request.tools or request.reach
        if request.store is False and has_tools and SEALED_REASONING not in (request.include or ()):
            # Reasoning that the provider does not store can only be sent back in this form.
            self.settings["include"] = [*(request.include or ()), SEALED_REASONING]
        self._head = {
            "id": self.id,
            "object": "response",
            "created_at": int(time.time()),
            "model": request.model,
            "previous_response_id": self.follows,
            "tools": request.tools or [],
            "tool_choice": request.tool_choice or "auto",
        }
        self._last: Document = {"parallel_tool_calls": True}
        # What the client has been shown, and what of this round it has not, by the model's index.
        self._output: list[Document] = []
        self._kept_back: dict[int, Document] = {}
        self._sequence = count()
        self._has_begun = False

    def function_in(self, entry: Json) -> Document | None:
        if not isinstance(entry, dict) or entry.get("type") != "function":
            return None
        nested = entry.get("function")
        return nested if isinstance(nested, dict) else entry

    def calls_in(self, item: Document) -> list[str]:
        return [str(item.get("call_id"))] if item.get("type") in CALLS else []

    def result(self, call_id: str, text: str) -> Document:
        return {"type": "function_call_output", "call_id": call_id, "output": text}

    def is_result(self, item: Document) -> bool:
        return str(item.get("type")).endswith("call_output")

    def follow(self, provider_id: str) -> None:
        self.settings["previous_response_id"] = provider_id

    def read(
        self, replies: Iterator[Document], secrets: Collection[str]
    ) -> Generator[bytes, None, Turn]:
        items: dict[int, Document] = {}
        shown_at: dict[int, int] = {}
        scrubber, last_delta, response = StreamScrubber(secrets), {}, None
        self._kept_back, self._output = {}, self._output if self.streams else []
        for reply in replies:
            kind, index = str(reply.get("type")), reply.get("output_index")
            if kind in ENDS or "output" in reply:
                response = reply.get("response", reply)
            if index is None:
                continue
            if kind == "response.output_item.added" and reply["item"]["type"] not in KEPT_BACK:
                yield from self._show_reasoning()
                shown_at[index] = len(self._output)
                self._output.append(reply["item"])
            if kind == "response.output_item.done":
                items[index] = reply["item"]
                if index in shown_at:
                    self._output[shown_at[index]] = reply["item"]
                else:
                    yield from self._take(index, reply["item"])
            if index in shown_at:
                reply["output_index"] = shown_at[index]
                if isinstance(reply.get("delta"), str):
                    reply["delta"], last_delta = scrubber.let_through(reply["delta"]), reply
                elif held := scrubber.rest():
                    yield self._event(last_delta | {"delta": held})
                yield self._event(reply)
        self._last = _ended(response)
        self.provider_id = str(self._last.get("id", ""))
        for index, item in enumerate(self._last.get("output") or ()):
            if index not in items:
                items[index] = item
                if index in shown_at:
                    self._output[shown_at[index]] = item
                else:
                    yield from self._take(index, item)
        said = [items[index] for index in sorted(items)]
        cut_off = self._last.get("status") == "incomplete"
        return Turn(said, _tidy_calls(said), self._last.get("usage") or {}, cut_off)

    def finish(self, ending: Ending) -> Events:
        left = list(self._kept_back.values())
        all_theirs = all(id in ending.handed_back for item in left for id in self.calls_in(item))
        for item in left:
            if all_theirs or item.get("call_id") in ending.handed_back:
                yield from self._show(item)
        if ending.notice:
            text = {"type": "output_text", "text": ending.notice, "annotations": []}
            message = {"type": "message", "role": "assistant", "status": "completed"}
            yield from self._show({"id": f"msg_{new_id()}", **message, "content": [text]})
        self.reply = self._last | self._head | {"output": self._output}
        self.reply.pop("output_text", None)
        self.reply |= {"usage": ending.usage or None, "reach": ending.reach}
        is_whole = not ending.out_of_rounds and self._last.get("status") != "incomplete"
        self.reply["status"] = "completed" if is_whole else "incomplete"
        yield self._event({"type": f"response.{self.reply['status']}", "response": self.reply})

    def failure(self, error: Document) -> bytes:
        return self._event({**error, "type": "error", "error": error})

    def _take(self, index: int, item: Document) -> Events:
        """An item that is whole, and none of whose events were passed on."""
        if item["type"] in KEPT_BACK:
            self._kept_back[index] = item
        else:
            yield from self._show_reasoning()
            yield from self._show(item)

    def _show_reasoning(self) -> Events:
        if not any(item["type"] in CALLS for item in self._kept_back.values()):
            while self._kept_back:
                yield from self._show(self._kept_back.pop(min(self._kept_back)))

    def _show(self, item: Document) -> Events:
        place = {"output_index": len(self._output)}
        self._output.append(item)
        for name, content in _events_of(item) if self.streams else ():
            yield self._event({"type": f"response.{name}", **place, **content})

    def _event(self, content: Document) -> bytes:
        if not self.streams:
            return b""
        opening = b""
        if not self._has_begun:
            self._has_begun = True
            begun = {"parallel_tool_calls": True, "status": "in_progress", "output": []}
            for name in ("response.created", "response.in_progress"):
                opening += self._event({"type": name, "response": self._head | begun})
        return opening + event(content | {"sequence_number": next(self._sequence)}, content["type"])


def _ended(response: Document | None) -> Document:
    if response is None:
        raise unfinished()
    if response.get("status") in ("failed", "cancelled"):
        raise Refusal("backend_failed", f"The model failed: {quote(response.get('error'), 1000)}")
    return response


def _tidy_calls(items: list[Document]) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for item in items:
        if item["type"] in CALLS:
            function = item if item["type"] == "function_call" else {**item}
            calls.append(tidy_call(item, "call_id", function, calls))
    return calls


def _events_of(item: Document) -> Iterator[tuple[str, Document]]:
    """The events by which a model would have streamed the item."""
    about = {"item_id": item.get("id")}
    yield "output_item.added", {"item": item | AS_BEGUN.get(item["type"], {})}
    if item["type"] == "function_call":
        whole = {"name": item.get("name"), "arguments": item["arguments"]}
        yield "function_call_arguments.delta", about | {"delta": item["arguments"]}
        yield "function_call_arguments.done", about | whole
    for position, part in enumerate(item["content"] if item["type"] == "message" else ()):
        at, is_text = about | {"content_index": position}, part["type"] == "output_text"
        yield "content_part.added", at | {"part": part | {"text": ""} if is_text else part}
        if is_text:
            yield "output_text.delta", at | {"delta": part["text"], "logprobs": []}
            yield "output_text.done", at | {"text": part["text"], "logprobs": []}
        yield "content_part.done", at | {"part": part}
    yield "output_item.done", {"item": item}
