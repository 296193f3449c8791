"""Which tools the caller may use."""

from urllib.parse import urlencode

from django.http import HttpResponse
from pydantic import Field
from rest_framework.request import Request

from executor import access, snapshot
from executor.api.base import AgentView, json_response, read
from executor.api.rest.shapes import Query
from reach_core.jsontext import Document
from registry.tools import Tool


class ToolsQuery(Query):
    tag: str = ""
    limit: int = Field(100, ge=1, le=1000)
    after: str = ""


class ToolsView(AgentView):
    def get(self, request: Request) -> HttpResponse:
        query, config = read(ToolsQuery, request.query_params), snapshot.current()
        access.active_agent(config, self.caller)
        tools = [
            tool
            for tool in config.listed_tools(config.directory.subject(self.caller))
            if tool.tool_id > query.after and (not query.tag or query.tag in tool.row.tags)
        ]
        page, following = tools[: query.limit], None
        if len(tools) > query.limit:
            following = urlencode(query.document() | {"after": page[-1].tool_id})
            following = request.build_absolute_uri(f"?{following}")
        return json_response({"results": [_described(tool) for tool in page], "next": following})


class ToolView(AgentView):
    def get(self, request: Request, tool_id: str) -> HttpResponse:
        config = snapshot.current()
        access.active_agent(config, self.caller)
        return json_response(_described(access.find_tool(config, self.caller, tool_id)))


def _described(tool: Tool) -> Document:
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
