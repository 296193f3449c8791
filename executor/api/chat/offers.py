"""Which tools the model is offered in one request, and whose each of them is."""

from copy import deepcopy

from executor import access, discovery, snapshot
from executor.api.chat.dialect import Dialect, text_of
from executor.api.chat.requests import Options
from executor.errors import Refusal
from executor.toolbox import builtins
from policies.callers import Caller
from reach_core.jsontext import Document, Json
from registry.for_models import ForModels

# OpenAI refuses more.
MOST_TOOLS = 128
MOST_QUERY_CHARACTERS = 2000


class Offer:
    def __init__(self, caller: Caller, dialect: Dialect, options: Options) -> None:
        self._caller, self._dialect = caller, dialect
        self._searches = options.tools == "auto"
        self.definitions: list[Document] = []
        # The gateway's tools by every name that they may be called, each with the name shown.
        self._ours: dict[str, str] = {}
        self._theirs: set[str] = set()
        for position, entry in enumerate(dialect.request.tools or ()):
            self._add_named(entry, position)
        extras = builtins.FOR_RESULTS if self._ours else ()
        if self._searches:
            for tool in discovery.search(caller, _last_words(dialect), options.max_tools):
                self._add_if_room(tool.for_models, tool.tool_id)
            extras = (*builtins.FOR_SEARCH, *builtins.FOR_RESULTS)
        for builtin in extras:
            self._add_if_room(builtins.for_models(builtin), builtin.tool_name)

    @property
    def has_gateway_tools(self) -> bool:
        return bool(self._ours)

    def is_clients(self, name: str) -> bool:
        return name in self._theirs or not self._ours

    def may_run(self, name: str) -> bool:
        """A model that was given some tools may not reach for the agent's others."""
        return name in self._ours or self._searches

    def names(self) -> list[str]:
        return [*dict.fromkeys(self._ours.values()), *sorted(self._theirs)]

    def settings(self, *, has_called: bool, must_answer: bool) -> Document:
        if not self.definitions:
            return {}
        choice = "none" if must_answer and self._ours else self._choice(has_called)
        return {"tools": self.definitions} | ({"tool_choice": choice} if choice else {})

    def _choice(self, has_called: bool) -> Json:
        """A choice that forces a call holds for one round, or the model could never answer."""
        choice = deepcopy(self._dialect.request.tool_choice)
        entries = [choice]
        if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
            allowed = choice.get("allowed_tools", choice)
            if isinstance(allowed, dict) and isinstance(allowed.get("tools"), list):
                entries = allowed["tools"]
                allowed |= {"mode": "auto"} if has_called else {}
        elif has_called and choice not in (None, "none"):
            return "auto"
        for function in filter(None, map(self._dialect.function_in, entries)):
            function["name"] = self._ours.get(str(function.get("name")), function.get("name"))
        return choice

    def _add_named(self, entry: Document, position: int) -> None:
        function = self._dialect.function_in(entry)
        if function is None:
            # A provider's own tool, or one that takes free text.
            custom = entry.get("custom")
            if name := (custom if isinstance(custom, dict) else entry).get("name"):
                self._theirs.add(str(name))
            self.definitions.append(entry)
            return
        name, param = function.get("name"), {"param": f"tools[{position}]"}
        if not isinstance(name, str):
            raise Refusal("invalid_request", f"tools[{position}] has no name.", details=param)
        if name in builtins.NAMED:
            self._add(builtins.for_models(builtins.NAMED[name]), name)
            return
        try:
            tool = access.find_tool(snapshot.current(), self._caller, name)
            self._add(tool.for_models, tool.tool_id)
        except Refusal as unknown:
            if function.get("parameters") is None:
                message = f"{unknown.error.message} A tool that you run yourself needs parameters."
                details = param | {"code": "unknown_tool"}
                raise Refusal("invalid_request", message, details=details) from None
            self._theirs.add(name)
            self.definitions.append(entry)

    def _add_if_room(self, shown: ForModels, tool_id: str) -> None:
        if len(self.definitions) < MOST_TOOLS:
            self._add(shown, tool_id)

    def _add(self, shown: ForModels, tool_id: str) -> None:
        if shown.name not in self._ours:
            self._ours[shown.name] = self._ours[tool_id] = shown.name
            self.definitions.append(shown.definition(self._dialect.format))


def _last_words(dialect: Dialect) -> str:
    asked = [item for item in dialect.history if item.get("role") == "user"]
    return text_of(asked[-1].get("content"))[-MOST_QUERY_CHARACTERS:] if asked else ""
