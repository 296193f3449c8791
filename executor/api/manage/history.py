"""Calls and traces, from the audit log and from the durable calls that are still open."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet
from django.http import HttpResponse
from rest_framework.request import Request

from audit import exporting
from audit.access import scope_of, visible_records
from audit.models import Record
from executor import records
from executor.api.base import json_response, read
from executor.api.manage.base import Refused, StaffView, described
from executor.api.manage.paging import page_of
from executor.api.manage.shapes import (
    CallerQuery,
    CallsQuery,
    ManagedItem,
    ManagedPage,
    ResolutionRequest,
)
from executor.durable import resolving
from executor.models import DurableCall, State
from reach_core.jsontext import Document

MOST_TRACE_RECORDS = 5000
STATES = {
    "pending": (State.QUEUED, State.SENDING, State.WAITING),
    "awaiting_approval": (State.AWAITING_APPROVAL,),
}


class CallsView(StaffView):
    @described("calls_list", ManagedPage, query=CallsQuery)
    def get(self, request: Request) -> HttpResponse:
        """The calls that you may audit, newest first, masked as in the log."""
        query = read(CallsQuery, request.query_params)
        sources = (each.filter(**query.columns()) for each in self._sources(query.status))
        rows, after = page_of(query, *sources)
        return self.page([_shown(row) for row in rows], after)

    def _sources(self, status: str | None) -> list[QuerySet[Any]]:
        ended = visible_records(self.user).filter(kind="call")
        if status is None:
            return [ended, _open_calls(self.user)]
        if status in STATES:
            return [_open_calls(self.user).filter(state__in=STATES[status])]
        if status == "unresolved":
            return [resolving.unknown_for(self.user)]
        return [ended.filter(status=status)]


class CallView(StaffView):
    @described("calls_get", ManagedItem)
    def get(self, request: Request, call_id: str) -> HttpResponse:
        """A call, with the records of its waits, approval, replays and resolution."""
        visible = visible_records(self.user)
        call = visible.filter(record_id=call_id, kind="call").first() or (
            _durable_calls(self.user).get(pk=call_id)
        )
        others = visible.filter(trace_id=call.trace_id, call_id=call_id).exclude(kind="call")
        history = [_shown(each) for each in others.order_by("at")[:MOST_TRACE_RECORDS]]
        return json_response(_shown(call) | {"history": history})


class ResolveView(StaffView):
    @described("calls_resolve", ManagedItem, request=ResolutionRequest)
    def post(self, request: Request, call_id: str) -> HttpResponse:
        """Record what really happened to a write that ended unknown."""
        found = read(ResolutionRequest, request.data)
        resolving.resolve(call_id, self.user, happened=found.happened, note=found.note)
        status = "success" if found.happened else "error"
        return json_response({"call_id": call_id, "status": status})


class TracesView(StaffView):
    @described("traces_list", ManagedPage, query=CallerQuery)
    def get(self, request: Request) -> HttpResponse:
        """The traces that have a matching call, by when the first such call was made."""
        query = read(CallerQuery, request.query_params)
        calls = visible_records(self.user).filter(kind="call")
        matching = calls.filter(**query.columns())
        earlier = Q(at__lt=OuterRef("at")) | Q(at=OuterRef("at"), seq__lt=OuterRef("seq"))
        firsts = matching.filter(~Exists(matching.filter(earlier, trace_id=OuterRef("trace_id"))))
        rows, after = page_of(query, firsts.defer("body"))
        totals = {
            each["trace_id"]: each
            for each in calls.filter(trace_id__in=[row.trace_id for row in rows])
            .values("trace_id")
            .annotate(
                calls=Count("seq"),
                failures=Count("seq", filter=~Q(status="success")),
                first_at=Min("at"),
                last_at=Max("at"),
            )
        }
        traces = [{**totals[row.trace_id], "agent": row.agent, "user": row.user} for row in rows]
        return self.page(traces, after)


class TraceView(StaffView):
    @described("traces_get", ManagedItem)
    def get(self, request: Request, trace_id: str) -> HttpResponse:
        """The trace's records that you may audit, oldest first, and its open calls."""
        found = visible_records(self.user).filter(trace_id=trace_id).order_by("at", "seq")
        logged = [_shown(each) for each in found[: MOST_TRACE_RECORDS + 1]]
        still_open = _open_calls(self.user).filter(trace_id=trace_id).order_by("created_at")
        trace = {
            "trace_id": trace_id,
            "records": logged[:MOST_TRACE_RECORDS],
            "more": len(logged) > MOST_TRACE_RECORDS,
            "open": [_shown(row) for row in still_open[:MOST_TRACE_RECORDS]],
        }
        if not logged and not trace["open"]:
            raise Refused(404, "There is no such trace that you may see.")
        return json_response(trace)


def _durable_calls(user: User) -> QuerySet[DurableCall]:
    tools, calls = scope_of(user).tools, DurableCall.objects.all()
    return calls if tools is None else calls.filter(tool_ref__in=list(tools))


def _open_calls(user: User) -> QuerySet[DurableCall]:
    return _durable_calls(user).filter(due_at__isnull=False)


def _shown(row: Record | DurableCall) -> Document:
    if isinstance(row, Record):
        return exporting.document(row)
    standing = row.standing()
    call = standing.call
    return {
        "kind": "call",
        "at": row.created_at,
        "call_id": call.id,
        "parent_id": call.parent_id,
        "status": standing.status,
        **{name: getattr(row, name) for name in ("trace_id", "agent", "user", "tool_id")},
        **records.request_details(call),
    }
