"""What the loop needs to know of an API: how it spells tools, calls, results and answers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterator
from decimal import Decimal
from typing import ClassVar, TypeAlias

import msgspec

from executor.api.chat.requests import ModelRequest
from executor.errors import Refusal
from reach_core.jsontext import Document, Json, as_text
from reach_core.keys import new_id
from registry.for_models import Format

Events: TypeAlias = Generator[bytes, None, None]


class ToolCall(msgspec.Struct):
    id: str
    name: str
    arguments: str


class Turn(msgspec.Struct):
    """What the model said in one round."""

    # As the model must be sent them in later rounds, with every field that it gave them.
    items: list[Document]
    calls: list[ToolCall]
    usage: Document
    # It ran out of tokens or was filtered, so its calls may be incomplete.
    cut_off: bool = False


class Ending(msgspec.Struct):
    """What the client is told after the last round."""

    # The ids of the calls that are the client's to run.
    handed_back: Collection[str]
    # The gateway's own words, when the model had no chance to answer.
    notice: str
    out_of_rounds: bool
    usage: Document
    reach: Document


class Dialect(ABC):
    """One instance serves one request, and keeps what has been shown to its client."""

    path: ClassVar[str]
    format: ClassVar[Format]
    # The body's key for the conversation.
    history_key: ClassVar[str]

    def __init__(self, request: ModelRequest, body: Document, history: list[Document]) -> None:
        self.request, self.history = request, history
        self.streams = bool(request.stream)
        self.id = new_id()
        own = ("reach", "tools", "tool_choice", self.history_key)
        self.settings = {key: value for key, value in body.items() if key not in own}
        # The earlier reply that the request builds on, and whether a later one may build on this.
        self.follows: str | None = None
        self.can_be_followed = False
        # The provider's own id for the latest round's reply.
        self.provider_id = ""
        self.reply: Document = {}

    @abstractmethod
    def function_in(self, entry: Json) -> Document | None:
        """The part with the name, if this entry of `tools` or `tool_choice` is a function."""

    @abstractmethod
    def calls_in(self, item: Document) -> list[str]:
        """The ids of the tool calls in an item of the conversation."""

    @abstractmethod
    def result(self, call_id: str, text: str) -> Document:
        """The item that answers a tool call."""

    @abstractmethod
    def is_result(self, item: Document) -> bool: ...

    @abstractmethod
    def read(
        self, replies: Iterator[Document], secrets: Collection[str]
    ) -> Generator[bytes, None, Turn]:
        """Pass on to a streaming client what it may see at once, and gather the whole turn."""

    @abstractmethod
    def finish(self, ending: Ending) -> Events:
        """Set `reply`, and end the stream."""

    @abstractmethod
    def failure(self, error: Document) -> bytes:
        """The last event of a stream that fails."""

    def follow(self, provider_id: str) -> None:  # noqa: B027
        """Build on the provider's own copy of the conversation."""


def tidy_call(call: Document, id_key: str, function: Document, earlier: list[ToolCall]) -> ToolCall:
    """Mends the call in place, as providers refuse their own lapses when these are sent back."""
    if not call.get(id_key) or any(each.id == call[id_key] for each in earlier):
        call[id_key] = f"call_{new_id()[:24]}"
    function["arguments"] = as_text(function.get("arguments") or "").strip() or "{}"
    return ToolCall(str(call[id_key]), str(function.get("name") or ""), function["arguments"])


def summed(first: Json, second: Json) -> Json:
    """Two rounds' usage, details included."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: summed(first.get(key), second.get(key)) for key in first | second}
    kinds = {type(first), type(second)}
    if kinds <= {int, float}:
        return first + second
    if kinds <= {int, float, Decimal}:
        return Decimal(str(first)) + Decimal(str(second))
    return first if second is None else second


def text_of(content: Json) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return " ".join(text_of(part.get("text")) for part in content if isinstance(part, dict))


def unfinished() -> Refusal:
    return Refusal("backend_failed", "The model's reply ended before it was complete.")
