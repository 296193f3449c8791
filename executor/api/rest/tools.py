"""Which tools the caller may use."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Any

from django.http import HttpResponse
from pydantic import Field, RootModel
from rest_framework.request import Request

from executor import access, discovery, snapshot, usage
from executor.api.base import AgentView, json_response, read
from executor.api.description import operation
from executor.api.links import next_page
from executor.api.rest.shapes import Query
from reach_core.jsontext import Document
from reach_core.specs import Spec, lower_case
from registry.for_models import Format
from registry.tools import Tool

LISTED = 100
FOUND = 10


class ToolQuery(Query):
    format: Annotated[Format, lower_case] | None = None
    """Give definitions that can be sent to this provider's API as they are."""


class ToolsQuery(ToolQuery):
    q: str = ""
    """What the tool is needed for, in English or Chinese. The best match comes first."""
    tag: str = ""
    """Only tools with this tag. Give it again for tools that have all of several."""
    limit: int | None = Field(None, ge=1, le=10**9)
    """By default 100, or 10 with q. A page holds at most 1,000."""
    after: str = ""
    """Set in next: the tool that the previous page ended with."""
    offset: int = Field(0, ge=0, le=10**9)
    """Set in next: how many matches the previous pages held."""


class ToolReply(Spec):
    tool_id: str
    name: str
    description: str
    action: str
    tags: list[str]
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    examples: list[dict[str, Any]]


class ToolsReply(Spec):
    results: list[ToolReply | dict[str, Any]]
    """With format, that provider's definitions."""
    next: str | None
    """The address of the following page."""


class LatencyReply(Spec):
    median: float | None
    p95: float | None


class StatsReply(Spec):
    calls: int
    success_rate: float | None
    """From 0 to 1."""
    latency_ms: LatencyReply


class ToolDetailReply(ToolReply):
    stats: StatsReply | None
    """Of all callers' calls in the last day. Null if they cannot be read."""


class ToolOrDefinition(RootModel[ToolDetailReply | dict[str, Any]]):
    """With format, that provider's definition."""


class ToolsView(AgentView):
    @operation("list_tools", "tools", {200: ToolsReply}, query=ToolsQuery)
    def get(self, request: Request) -> HttpResponse:
        """The tools that you may use, by id, or with q the best first."""
        given = {name: value for name, value in request.query_params.items() if value}
        query = read(ToolsQuery, given)
        words, tags = query.q.strip(), list(filter(None, request.query_params.getlist("tag")))
        limit = min(query.limit or (FOUND if words else LISTED), 1000)
        if words:
            found = discovery.search(self.caller, words, query.offset + limit + 1, tags=tags)
            tools = found[query.offset :]
        else:
            tools = _after(discovery.listed(self.caller), query.after, tags, limit + 1)
        following = None
        if len(tools) > limit:
            last = tools[limit - 1].tool_id
            place = {"offset": query.offset + limit} if words else {"after": last}
            following = next_page(request, query.document() | {"tag": tags} | place)
        results = [_described(tool, query.format) for tool in tools[:limit]]
        return json_response({"results": results, "next": following})


class ToolView(AgentView):
    @operation(
        "get_tool", "tools", {200: ToolOrDefinition}, query=ToolQuery, errors=["unknown_tool"]
    )
    def get(self, request: Request, tool_id: str) -> HttpResponse:
        """A tool's schemas, action and examples, and how its recent calls went."""
        style, config = read(ToolQuery, request.query_params).format, snapshot.current()
        access.active_agent(config, self.caller)
        tool = access.find_tool(config, self.caller, tool_id)
        return json_response(_described(tool, style) | ({} if style else {"stats": _stats(tool)}))


def _after(tools: Sequence[Tool], tool_id: str, tags: list[str], most: int) -> list[Tool]:
    rest = islice(tools, bisect_right(tools, tool_id, key=lambda tool: tool.tool_id), None)
    return list(islice(filter(discovery.tagged(tags), rest), most))


def _described(tool: Tool, style: Format | None) -> Document:
    if style:
        return tool.for_models.definition(style)
    spec = tool.spec
    return {
        "tool_id": tool.tool_id,
        "name": spec.name or tool.tool_id,
        "description": spec.description,
        "action": tool.action,
        "tags": spec.tags,
        "input_schema": tool.input_schema,
        "output_schema": spec.output_schema,
        "examples": spec.examples,
    }


def _stats(tool: Tool) -> Document | None:
    stats = usage.recent_stats(tool.row.pk)
    if stats is None:
        return None
    latency = {"median": stats.median_ms, "p95": stats.p95_ms}
    return {"calls": stats.calls, "success_rate": stats.success_rate, "latency_ms": latency}
