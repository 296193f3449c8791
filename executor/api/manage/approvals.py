"""Calls that wait for a person."""

from django.http import HttpResponse
from rest_framework.request import Request

from executor.api.base import json_response, read
from executor.api.manage.base import StaffView, described
from executor.api.manage.paging import page_of
from executor.api.manage.shapes import CallerQuery, ManagedItem, ManagedPage, VerdictRequest
from executor.durable import approvals
from executor.models import DurableCall
from reach_core.jsontext import Document


class ApprovalsView(StaffView):
    @described("approvals_list", ManagedPage, query=CallerQuery)
    def get(self, request: Request) -> HttpResponse:
        """The waiting calls that you may decide on, newest first."""
        query = read(CallerQuery, request.query_params)
        waiting = approvals.waiting_for(self.user).filter(**query.columns())
        rows, after = page_of(query, waiting)
        return self.page([_asked(row) for row in rows], after)


class ApprovalView(StaffView):
    @described("approvals_get", ManagedItem)
    def get(self, request: Request, call_id: str) -> HttpResponse:
        """The exact arguments, and the trace so far."""
        row = approvals.waiting_for(self.user).get(pk=call_id)
        trace = [step._asdict() for step in approvals.trace_so_far(row, self.user)]
        return json_response(_asked(row) | {"trace": trace})


class ApproveView(StaffView):
    @described("approvals_approve", ManagedItem, request=VerdictRequest)
    def post(self, request: Request, call_id: str) -> HttpResponse:
        """Let the call run, once. 409 if it no longer waits."""
        approvals.approve(call_id, self.user, read(VerdictRequest, request.data).reason)
        return json_response({"call_id": call_id, "status": "approved"})


class RejectView(StaffView):
    @described("approvals_reject", ManagedItem, request=VerdictRequest)
    def post(self, request: Request, call_id: str) -> HttpResponse:
        """End the call. The agent is told the reason."""
        approvals.reject(call_id, self.user, read(VerdictRequest, request.data).reason)
        return json_response({"call_id": call_id, "status": "rejected"})


def _asked(row: DurableCall) -> Document:
    call = row.call()
    return {
        "call_id": call.id,
        "trace_id": call.trace_id,
        "tool_id": call.tool_id,
        "action": call.action,
        "agent": call.caller.agent,
        "user": call.caller.user,
        "status": row.state,
        "arguments": call.arguments,
        "injected": call.injected,
        "rules": call.decision.rules if call.decision else (),
        "at": row.created_at,
        "expires_at": approvals.expiry(call),
    }
