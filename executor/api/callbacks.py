"""Where a backend delivers the progress and the result of a long job."""

from typing import Annotated, Any, Literal

from django.http import HttpResponse
from pydantic import ConfigDict
from rest_framework.request import Request

from executor.api.base import AgentView, json_response, read
from executor.api.bodies import object_in
from executor.api.description import operation
from executor.durable import jobs
from executor.errors import Refusal
from reach_core.specs import Spec, lower_case
from registry.connectors.jobs import Report


class CallbackRequest(Spec):
    model_config = ConfigDict(extra="ignore")

    status: Annotated[Literal["running", "success", "error"], lower_case]
    data: Any = None


class CallbackReply(Spec):
    status: str
    """The call's status now. If it is cancelled, the job can stop."""


class CallbackView(AgentView):
    # The address is the proof: it is signed, and good for one call.
    authentication_classes = ()

    @operation("call_back", "callbacks", {200: CallbackReply}, request=CallbackRequest)
    def post(self, request: Request, token: str) -> HttpResponse:
        """Report on a long job. Repeating a report does no harm."""
        body = read(CallbackRequest, object_in(request))
        status = jobs.call_back(token, Report(body.status, body.data))
        if status is None:
            raise Refusal("not_found", "No call has this callback address.")
        return json_response({"status": status})
