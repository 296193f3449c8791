"""The caller's tools, as MCP describes them."""

from bisect import bisect_right
from copy import copy
from functools import cache
from typing import Literal
from weakref import WeakKeyDictionary

import mcp_types as wire
from msgspec import Raw

from executor import access, snapshot
from executor.api.rest.shapes import Query
from executor.toolbox import builtins
from policies.callers import Caller
from reach_core.jsontext import Document, Json, dumps
from registry.for_models.definitions import with_examples
from registry.schemas.walking import parts
from registry.tools import Tool

TOOLS_IN_A_PAGE = 1000
OUTLINE_LEVELS = 4

# As JSON text, which takes a fraction of the memory and is sent as it is.
_described: dict[bool, WeakKeyDictionary[Tool, Raw]] = {
    False: WeakKeyDictionary(),
    True: WeakKeyDictionary(),
}


class Options(Query):
    mode: Literal["all", "search"] = "all"
    """With search, only the built-in tools are listed."""
    portable: bool = False
    """Names and schemas as model providers accept them, for clients that just pass them on."""


def list_tools(caller: Caller, options: Options, cursor: str | None) -> Document:
    config = snapshot.current()
    access.active_agent(config, caller)
    if options.mode == "search":
        return {"tools": [*map(_builtin, (*builtins.FOR_SEARCH, *builtins.FOR_RESULTS))]}
    tools = config.listed_tools(config.directory.subject(caller))
    start = bisect_right(tools, cursor or "", key=lambda tool: tool.tool_id)
    page, known = tools[start : start + TOOLS_IN_A_PAGE], _described[options.portable]
    listed: list[Json] = [
        known.get(tool) or known.setdefault(tool, _tool(tool, options.portable)) for tool in page
    ]
    listing: Document = {"tools": listed}
    if not cursor:
        listed += map(_builtin, builtins.FOR_RESULTS)
    if start + len(page) < len(tools):
        listing["nextCursor"] = page[-1].tool_id
    return listing


def _tool(tool: Tool, portable: bool) -> Raw:
    # What is compiled here goes with the copy, since most listed tools are never called.
    tool = copy(tool)
    spec, shown = tool.spec, tool.for_models
    description = shown.description if portable else with_examples(spec.description, spec.examples)
    described = wire.Tool(
        name=shown.name if portable else tool.tool_id,
        title=spec.name,
        description=description,
        input_schema=shown.schema if portable else _with_object_root(tool.input_schema),
        output_schema=_envelope_schema(spec.output_schema) if spec.output_schema else None,
        annotations=_annotations(tool.action == "read"),
    )
    return Raw(dumps(described.model_dump(by_alias=True, exclude_none=True)))


@cache
def _builtin(builtin: type[builtins.Builtin]) -> Document:
    shown = builtins.for_models(builtin)
    described = wire.Tool(
        name=shown.name,
        description=shown.description,
        input_schema=shown.schema,
        annotations=_annotations(builtin is not builtins.CallTool),
    )
    return described.model_dump(by_alias=True, exclude_none=True)


def _annotations(only_reads: bool) -> wire.ToolAnnotations:
    return wire.ToolAnnotations(
        read_only_hint=only_reads, destructive_hint=not only_reads, idempotent_hint=only_reads
    )


def _with_object_root(schema: Document) -> Document:
    """Earlier revisions also want each property's schema to be an object."""
    properties: Document = {
        name: {} if part is True else {"not": {}} if part is False else part
        for name, part in schema.get("properties", {}).items()
    }
    return schema | {"type": "object", "properties": properties}


def _envelope_schema(output_schema: Document) -> Document:
    text = {"type": "string"}
    data = _outline(output_schema, output_schema, OUTLINE_LEVELS)
    properties = {"status": text, "summary": text, "data": data}
    return {"type": "object", "properties": properties, "required": ["status", "summary"]}


def _outline(root: Document, schema: Json, levels: int) -> Document:
    """Fields and descriptions, with no constraint that a result could break.

    Clients fail a call whose result strays from its schema, after the tool has run, and a result
    may be filtered, trimmed or simply other than its backend promised.
    """
    outline: Document = {}
    for part in parts(root, schema) if levels else ():
        if "description" in part:
            outline.setdefault("description", part["description"])
        for name, inner in part.get("properties", {}).items():
            outline.setdefault("properties", {})[name] = _outline(root, inner, levels - 1)
        if "items" in part:
            outline["items"] = _outline(root, part["items"], levels - 1)
    return outline
