"""Tools that the gateway answers itself, for clients that know nothing but tools."""

from abc import abstractmethod
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import Field

from executor import access, discovery, pages, results, snapshot
from executor.arguments import read_arguments
from executor.calls import Shape
from executor.envelopes import Envelope, failed, present
from executor.errors import Refusal
from executor.shaping import Window
from policies.callers import Caller
from reach_core.jsontext import Json
from reach_core.specs import Invalid, Line, Spec
from reach_core.words import shorten
from registry.for_models import ForModels


class Builtin(Spec):
    """The class's docstring and fields are what the model is shown."""

    tool_name: ClassVar[str]

    @classmethod
    def given(cls, arguments: Json) -> Self:
        # Models like to send null for what they mean to leave out.
        stated = {k: v for k, v in read_arguments(arguments).items() if v is not None}
        try:
            return cls.read(stated)
        except Invalid as invalid:
            message = " ".join(map(str, invalid.problems))
            raise Refusal("invalid_arguments", shorten(message, 2000)) from None


class Answering(Builtin):
    @abstractmethod
    def answer(self, caller: Caller, most_wait: float) -> Envelope: ...


class FollowCall(Answering):
    """Get the result of a call that was pending or awaiting approval, or learn that it still is."""

    tool_name = "reach_follow_call"

    call_id: str
    """The id that the call was given."""
    wait: float = Field(20, ge=0)
    """How many seconds to wait for it to end."""

    def answer(self, caller: Caller, most_wait: float) -> Envelope:
        access.active_agent(snapshot.current(), caller)
        return present(
            results.follow(caller, self.call_id, min(self.wait, most_wait)), reader=caller
        )


class ReadResult(Answering):
    """Read what was cut from a result, as its `truncated` says. The tool is not run again."""

    tool_name = "reach_read_result"

    call_id: str
    """The id of the call whose result was cut."""
    offset: int = Field(0, ge=0)
    """The first row, or character of a text, to return."""
    limit: int = Field(0, ge=0)
    """The most rows or characters to return. By default, as many as fit."""
    path: str = ""
    """Which list or text inside the result, if `truncated` names one."""
    fields: list[Line] = Field([], max_length=200)
    """Return only these fields, by dotted path."""

    def answer(self, caller: Caller, most_wait: float) -> Envelope:
        window = Window(path=self.path, offset=self.offset, limit=self.limit or None)
        shape = Shape(tuple(self.fields) or None)
        return pages.read_page(caller, self.call_id, window, shape, for_model=True)


class SearchTools(Answering):
    """Find the tools for a task, with their arguments. Then run one with reach_call_tool."""

    tool_name = "reach_search_tools"

    query: str = Field(max_length=2000)
    """What you want to do, in plain words."""
    limit: int = Field(5, ge=1, le=20)
    """How many tools to return."""

    def answer(self, caller: Caller, most_wait: float) -> Envelope:
        found = [
            {
                "tool_id": tool.tool_id,
                "description": tool.for_models.description,
                "action": tool.action,
                "input_schema": tool.for_models.schema,
            }
            for tool in discovery.search(caller, self.query, self.limit)
        ]
        names = ", ".join(str(tool["tool_id"]) for tool in found) or "none"
        return Envelope(status="success", summary=f"Tools found: {names}.", data={"tools": found})


class CallTool(Builtin):
    """Run a tool that reach_search_tools found."""

    tool_name = "reach_call_tool"

    tool_id: str
    """As reach_search_tools gave it."""
    arguments: Any = Field({}, json_schema_extra={"type": "object", "additionalProperties": True})
    """The tool's arguments, as its input_schema describes them."""


FOR_RESULTS: tuple[type[Builtin], ...] = (FollowCall, ReadResult)
FOR_SEARCH: tuple[type[Builtin], ...] = (SearchTools, CallTool)
NAMED = {builtin.tool_name: builtin for builtin in (*FOR_SEARCH, *FOR_RESULTS)}


def run(name: str, arguments: Json, caller: Caller, most_wait: float) -> Envelope | CallTool:
    """The built-in tool's answer, or the call of another tool that it stands for."""
    try:
        asked = NAMED[name].given(arguments)
        if isinstance(asked, Answering):
            return asked.answer(caller, most_wait)
    except Refusal as refusal:
        return failed(refusal.error)
    assert isinstance(asked, CallTool)
    return asked


@cache
def for_models(builtin: type[Builtin]) -> ForModels:
    schema = builtin.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
        part.pop("default", None)
    return ForModels(builtin.tool_name, schema.pop("description"), schema)
