"""Routes under /api/v1/manage/."""

from collections.abc import Callable

from django.http import HttpResponseBase
from django.urls import URLPattern, re_path

from executor.api.manage import approvals, controls, entries, history, runs
from executor.api.manage.base import no_such_route
from executor.config.sections import SECTIONS

NAME = r"(?P<name>[^/]+)"
# The names of models, policies and users may hold slashes.
ANY_NAME = r"(?P<name>.*[^/])"
CALL = r"(?P<call_id>[0-9a-f]{32})"


def _route(pattern: str, view: Callable[..., HttpResponseBase]) -> URLPattern:
    return re_path(rf"^{pattern}/?$", view)


urlpatterns = [
    _route(f"agents/{NAME}/keys", controls.KeysView.as_view()),
    _route(rf"agents/{NAME}/keys/(?P<key_id>[0-9]{{1,18}})", controls.KeyView.as_view()),
    _route(f"agents/{NAME}/resume", controls.ResumeView.as_view()),
    _route(f"agents/{NAME}/audit-only", controls.AuditOnlyView.as_view()),
    *(
        _route(f"{name}/{NAME}/switch-{position}", controls.switch_view(SECTIONS[name], position))
        for name in ("agents", "tools", "workflows")
        for position in ("off", "on")
    ),
    _route("breakers", controls.BreakersView.as_view()),
    _route(
        f"breakers/(?P<kind>connector|tool)/{ANY_NAME}/(?P<move>trip|reset)",
        controls.BreakerView.as_view(),
    ),
    _route("approvals", approvals.ApprovalsView.as_view()),
    _route(f"approvals/{CALL}", approvals.ApprovalView.as_view()),
    _route(f"approvals/{CALL}/approve", approvals.ApproveView.as_view()),
    _route(f"approvals/{CALL}/reject", approvals.RejectView.as_view()),
    _route("calls", history.CallsView.as_view()),
    _route(f"calls/{CALL}", history.CallView.as_view()),
    _route(f"calls/{CALL}/resolve", history.ResolveView.as_view()),
    _route(f"calls/{CALL}/resume", runs.ResumeView.as_view()),
    _route(f"calls/{CALL}/retry", runs.RetryView.as_view()),
    _route(f"calls/{CALL}/cancel", runs.CancelView.as_view()),
    _route("traces", history.TracesView.as_view()),
    _route(r"traces/(?P<trace_id>[A-Za-z0-9_.:-]+)", history.TraceView.as_view()),
]

for _section in SECTIONS.values():
    _of_list, _of_entry = entries.views_of(_section)
    urlpatterns += [_route(_section.name, _of_list), _route(f"{_section}/{ANY_NAME}", _of_entry)]

urlpatterns.append(re_path("", no_such_route))
