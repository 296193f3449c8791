"""Steering a workflow that is running."""

from django.http import HttpResponse
from pydantic import Field
from rest_framework.request import Request

from executor.api.base import json_response, read
from executor.api.manage.base import StaffView, described
from executor.api.manage.shapes import ManagedItem
from executor.models import WorkflowRun
from executor.workflows import steering
from reach_core.specs import Spec


class SteeringRequest(Spec):
    step: str = Field("", max_length=80)
    """The paused step. It may be left out while only one is paused."""


class _SteeringView(StaffView):
    def steer(self, call_id: str, verb: str, step: str = "") -> HttpResponse:
        steering.steer(call_id, self.user, verb, step)
        status = WorkflowRun.objects.select_related("call").get(pk=call_id).status
        return json_response({"call_id": call_id, "status": status})


class ResumeView(_SteeringView):
    @described("calls_resume", ManagedItem, request=SteeringRequest)
    def post(self, request: Request, call_id: str) -> HttpResponse:
        """Go on past a paused step: a write in doubt did happen, and a failed step is skipped."""
        return self.steer(call_id, "resume", read(SteeringRequest, request.data).step)


class RetryView(_SteeringView):
    @described("calls_retry", ManagedItem, request=SteeringRequest)
    def post(self, request: Request, call_id: str) -> HttpResponse:
        """Make a paused step again. For a write in doubt, this says that it did not happen."""
        return self.steer(call_id, "retry", read(SteeringRequest, request.data).step)


class CancelView(_SteeringView):
    @described("calls_cancel", ManagedItem)
    def post(self, request: Request, call_id: str) -> HttpResponse:
        """Start no further step of the workflow, and undo the finished ones."""
        return self.steer(call_id, "cancel")
