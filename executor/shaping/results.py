from typing import NamedTuple

from executor.calls import Call, Outcome, Shape
from executor.shaping.summaries import summarise
from policies.filtering import keep_fields
from reach_core.jsontext import Document, Json
from registry.tools import Tool


class Shaped(NamedTuple):
    summary: str
    data: Json
    truncated: Document | None


def shape_result(call: Call, tool: Tool, outcome: Outcome, shape: Shape) -> Shaped:
    data = outcome.data
    if shape.fields and isinstance(data, dict | list):
        data, _ = keep_fields(data, shape.fields)
    return Shaped(summarise(call, tool, outcome), data, None)
