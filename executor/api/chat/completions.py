"""Chat Completions."""

import time
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator

from executor.api.base import read
from executor.api.chat.dialect import Dialect, Ending, Events, ToolCall, Turn, tidy_call, unfinished
from executor.api.chat.pieces import StreamedMessage, StreamScrubber
from executor.api.chat.requests import CompletionsRequest
from executor.api.relay import event
from executor.language_models import CHAT_PATH, DONE
from executor.scrubbing import scrub
from reach_core.jsontext import Document, Json

CUT_OFF = ("length", "content_filter")


class Completions(Dialect):
    path = CHAT_PATH
    format = "openai"
    history_key = "messages"

    def __init__(self, body: Document) -> None:
        request = read(CompletionsRequest, body)
        super().__init__(request, body, request.messages)
        options = request.stream_options or {}
        self._wants_usage = options.get("include_usage")
        if self.streams:
            self.settings["stream_options"] = options | {"include_usage": True}
        self._head = {
            "id": f"chatcmpl-{self.id}",
            "created": int(time.time()),
            "model": request.model,
        }
        # The last round's reply, and its one choice.
        self._whole: Document = {}
        self._choice: Document = {}
        # Of the client's stream. A gap is the blank line between the texts of two rounds.
        self._has_begun = self._has_spoken = self._needs_gap = False

    def function_in(self, entry: Json) -> Document | None:
        function = entry.get("function") if isinstance(entry, dict) else None
        return function if isinstance(function, dict) else None

    def calls_in(self, item: Document) -> list[str]:
        calls = item.get("tool_calls")
        calls = calls if isinstance(calls, list) else []
        return [str(call.get("id")) for call in calls if isinstance(call, dict)]

    def result(self, call_id: str, text: str) -> Document:
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    def is_result(self, item: Document) -> bool:
        return item.get("role") == "tool"

    def read(
        self, replies: Iterator[Document], secrets: Collection[str]
    ) -> Generator[bytes, None, Turn]:
        streamed, is_complete = StreamedMessage(), False
        usage: Document = {}
        scrubbers: defaultdict[str, StreamScrubber] = defaultdict(lambda: StreamScrubber(secrets))
        self._choice, self._needs_gap = {}, self._has_spoken
        for reply in replies:
            usage = reply.get("usage") or usage
            is_complete |= reply is DONE
            for choice in (reply.get("choices") or ())[:1]:
                self._whole = reply
                self._choice |= {key: part for key, part in choice.items() if part is not None}
                if "delta" in choice:
                    streamed.add(choice["delta"] or {})
                is_complete |= bool(choice.get("finish_reason") or choice.get("message"))
                yield self._passed_on(choice, scrubbers)
        if not is_complete or not self._choice:
            raise unfinished()
        yield self._chunk({key: held for key, each in scrubbers.items() if (held := each.rest())})
        was_streamed = "delta" in self._choice
        message = scrub(streamed.message(), secrets) if was_streamed else self._choice["message"]
        self._choice["message"] = message
        cut_off = self._choice.get("finish_reason") in CUT_OFF
        return Turn([message], _tidy_calls(message), usage, cut_off)

    def finish(self, ending: Ending) -> Events:
        message = dict(self._choice["message"])
        calls = [c for c in message.pop("tool_calls", None) or () if c["id"] in ending.handed_back]
        reason = self._choice.get("finish_reason") or "stop"
        if reason not in CUT_OFF and (calls or reason == "tool_calls"):
            reason = "tool_calls" if calls else "stop"
        reason = "length" if ending.out_of_rounds else reason
        if ending.notice:
            message["content"] = "\n\n".join(filter(None, [message.get("content"), ending.notice]))
        message |= {"tool_calls": calls} if calls else {}
        choice = {key: part for key, part in self._choice.items() if key != "delta"}
        choice |= {"index": 0, "message": message, "finish_reason": reason}
        self.reply = self._whole | self._head | {"object": "chat.completion", "choices": [choice]}
        self.reply |= {"usage": ending.usage or None, "reach": ending.reach}
        if not self.streams:
            return
        self._needs_gap = self._has_spoken
        yield self._chunk({"content": ending.notice} if ending.notice else {})
        for index, call in enumerate(calls):
            yield self._chunk({"tool_calls": [{"index": index, **call}]})
        yield self._chunk({}, {"finish_reason": reason}, reach=ending.reach)
        if self._wants_usage:
            yield self._event(choices=[], usage=ending.usage or None)
        yield b"data: [DONE]\n\n"

    def failure(self, error: Document) -> bytes:
        return event({"error": error})

    def _passed_on(self, choice: Document, scrubbers: dict[str, StreamScrubber]) -> bytes:
        """Calls are kept back: whose they are is known only once their names are whole."""
        if not self.streams:
            return b""
        said = choice.get("delta") or choice.get("message") or {}
        delta = {
            key: scrubbers[key].let_through(part) if isinstance(part, str) else part
            for key, part in said.items()
            if key not in ("role", "tool_calls") and part
        }
        logprobs = {"logprobs": choice["logprobs"]} if choice.get("logprobs") else {}
        return self._chunk({key: part for key, part in delta.items() if part}, logprobs)

    def _chunk(self, delta: Document, about: Document | None = None, **more: Json) -> bytes:
        if not self.streams or not (delta or about):
            return b""
        if isinstance(delta.get("content"), str):
            delta["content"] = "\n\n" * self._needs_gap + delta["content"]
            self._has_spoken, self._needs_gap = True, False
        if not self._has_begun:
            delta, self._has_begun = {"role": "assistant", **delta}, True
        choice = {"index": 0, "delta": delta, "finish_reason": None, **(about or {})}
        return self._event(choices=[choice], **more)

    def _event(self, **content: Json) -> bytes:
        return event({**self._head, "object": "chat.completion.chunk", **content})


def _tidy_calls(message: Document) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for call in message.get("tool_calls") or ():
        kind = call["type"] = call.get("type") or "function"
        described = call.setdefault(kind, {})
        # A copy, since only a function may be sent back with `arguments`.
        function = described if kind == "function" else {**described}
        calls.append(tidy_call(call, "id", function, calls))
    return calls
