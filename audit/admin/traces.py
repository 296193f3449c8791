"""The recent traces, a trace's replay, and the panel for one of its steps."""

import time

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from audit import wording
from audit.admin.base import auditors_scope, show, visible_record
from audit.admin.details import described
from audit.traces.recent import recent_traces
from audit.traces.replay import MOST_RECORDS, drawing, records_of, totals
from audit.traces.steps import tree


def recent(request: HttpRequest) -> HttpResponse:
    traces = recent_traces(auditors_scope(request), most=50)
    return show(request, "audit/traces.html", _("Traces"), traces=traces)


def replay(request: HttpRequest, trace_id: str) -> HttpResponse:
    scope = auditors_scope(request)
    records = list(records_of(scope.records(), trace_id)[: MOST_RECORDS + 1])
    if not records:
        return show(request, "audit/no_trace.html", _("Trace"), status=404, trace_id=trace_id)
    steps = tree(records[:MOST_RECORDS], time.time() * 1000)
    drawn = drawing(steps)
    used = {phase.kind for each in steps for phase in each.phases}
    return show(
        request,
        "audit/trace.html",
        _("Trace"),
        trace_id=trace_id,
        drawing=drawn,
        is_folded=any(folded for _at, _position, folded in drawn["knots"]),
        totals=totals(steps),
        legend={kind: name for kind, name in wording.PHASES.items() if kind in used},
        cut_at=MOST_RECORDS if len(records) > MOST_RECORDS else None,
        scope=scope,
    )


def step(request: HttpRequest, seq: int) -> HttpResponse:
    details = described(visible_record(request, seq), auditors_scope(request).records())
    return render(request, "audit/step.html", details)
