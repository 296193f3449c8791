from django.http import HttpResponse
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from executor.api.base import AgentView
from executor.api.description import ANY_ERROR, JSON_OR_EVENTS, operation
from executor.errors import Error


class McpView(AgentView):
    """The wire types take 10 MB, so a process loads them with its first MCP request."""

    http_method_names = ["post"]

    @operation(
        "mcp",
        "protocols",
        JSON_OR_EVENTS | {200: OpenApiTypes.ANY, 202: None},
        request=OpenApiTypes.ANY,
        errors=ANY_ERROR,
        failure=dict,
    )
    def post(self, request: Request) -> HttpResponseBase:
        """The Model Context Protocol over Streamable HTTP. It speaks JSON-RPC, in errors too."""
        from executor.api.mcp import serving

        return serving.serve(request, self.caller)

    def answer_error(self, fault: Error) -> HttpResponse:
        from executor.api.mcp import messages

        return messages.fault_from(fault).response(None)
