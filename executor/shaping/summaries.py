"""One line about a result."""

import re

from executor.calls import Call, Outcome
from reach_core.jsontext import as_text
from reach_core.words import shorten
from registry.schemas.walking import at
from registry.tools import Tool

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def summarise(call: Call, tool: Tool, outcome: Outcome) -> str:
    if outcome.withheld:
        return f"{call.tool_id} succeeded. {outcome.withheld}"
    template = tool.spec.summary or ""
    own = {name: value for name, value in call.arguments.items() if name not in call.injected}
    values = {}
    for name in PLACEHOLDER.findall(template):
        path = tuple(name.split("."))
        values[name] = at(own, path) if at(outcome.data, path) is None else at(outcome.data, path)
    if not template or None in values.values():
        return f"{call.tool_id} succeeded."
    line = PLACEHOLDER.sub(lambda found: shorten(as_text(values[found[1]]), 120), template)
    return " ".join(line.split())
