from django.http import HttpResponse
from django.http.response import HttpResponseBase
from rest_framework.request import Request

from executor.api.base import AgentView
from executor.errors import Error


class McpView(AgentView):
    """The wire types take 10 MB, so a process loads them with its first MCP request."""

    schema = None
    http_method_names = ["post"]

    def post(self, request: Request) -> HttpResponseBase:
        from executor.api.mcp import serving

        return serving.serve(request, self.caller)

    def answer_error(self, fault: Error) -> HttpResponse:
        from executor.api.mcp import messages

        return messages.fault_from(fault).response(None)
