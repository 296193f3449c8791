"""Runs of workflows: how far each has come, and the buttons that steer it."""

from typing import Any, NamedTuple

from django.contrib import admin, messages
from django.core.exceptions import BadRequest
from django.db.models import Case, F, QuerySet, When
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit import wording
from audit.access import visible_records
from audit.admin.base import may_audit
from audit.admin.details import headline
from audit.masking import for_log
from audit.models import Record
from executor.admin.graphs import graph, status_of
from executor.admin.lists import CallsAdmin
from executor.admin.pages import badge, may_resolve, render_page, require, row_url, staff_of
from executor.durable.approvals import NotYours, TooLate
from executor.models import WorkflowRun
from executor.workflows import steering
from executor.workflows.progress import UNDO, Progress, Step, call_of, read_progress
from executor.workflows.specs import WorkflowSpec

REFRESH_SECONDS = 5
TOLD = {
    "resume": _("The workflow goes on."),
    "retry": _("The step is made again."),
    "cancel": _("The workflow is cancelled. Its finished steps are being undone."),
}


def runs_of(request: HttpRequest) -> QuerySet[WorkflowRun]:
    """Paused ones first, then the other open ones, then the rest; newest first among each."""
    urgency = Case(
        When(call__status="paused", then=0), When(call__ended_at=None, then=1), default=2
    )
    return (
        WorkflowRun.objects.filter(call__in=steering.steerable_by(staff_of(request)).values("pk"))
        .select_related("call")
        .defer("progress_json", "call__call_json", "call__outcome_json")
        .order_by(urgency, F("call__created_at").desc())
    )


class StepRow(NamedTuple):
    """Holds no data of the step's. Why it failed is told as far as the reader may audit it."""

    name: str
    label: str
    tool: str
    status: str
    is_paused: bool
    error_code: str
    record: Record | None
    why: str


@admin.register(WorkflowRun)
class RunAdmin(CallsAdmin):
    list_display = ("workflow", "state", "agent", "user", "began", "ended")
    list_filter = ("call__tool_id", "call__agent")
    search_fields = ("=call__id", "=call__trace_id", "call__tool_id", "call__agent", "call__user")
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[WorkflowRun]:
        return runs_of(request)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return may_resolve(request)

    @admin.display(description=_("workflow"))
    def workflow(self, run: WorkflowRun) -> str:
        return run.call.tool_id

    @admin.display(description=_("state"))
    def state(self, run: WorkflowRun) -> str:
        return badge(wording.status_tone(run.status), wording.status_name(run.status))

    @admin.display(description=_("agent"))
    def agent(self, run: WorkflowRun) -> str:
        return run.call.agent

    @admin.display(description=_("user"))
    def user(self, run: WorkflowRun) -> str:
        return run.call.user

    @admin.display(description=_("ended"))
    def ended(self, run: WorkflowRun) -> Any:
        return run.call.ended_at

    @admin.display(description=_("began"))
    def began(self, run: WorkflowRun) -> Any:
        return run.call.created_at

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        require(self.has_view_permission(request))
        run = runs_of(request).filter(pk=object_id).first()
        if run is None:
            raise Http404
        if request.method == "POST":
            _steer(request, run)
            return redirect(row_url(run))
        progress = read_progress(bytes(run.progress_json))
        workflow = progress.workflow
        steps = _step_rows(request, workflow, progress)
        page = render_page(
            request,
            "run",
            run,
            run,
            graph=graph(workflow, progress.waits, progress),
            steps=steps,
            paused=[] if run.call.ended_at else [step for step in steps if step.is_paused],
            may_cancel=not run.call.ended_at and progress.stopping != "cancelled",
            may_audit=may_audit(request),
            arguments=for_log(run.call.call().arguments).value,
        )
        if run.status == "running":
            page["Refresh"] = REFRESH_SECONDS
        return page


def _steer(request: HttpRequest, run: WorkflowRun) -> None:
    verb, user = request.POST.get("verb", ""), staff_of(request)
    if verb not in TOLD:
        raise BadRequest("Choose resume, retry or cancel.")
    try:
        steering.steer(run.pk, user, verb, request.POST.get("step", ""))
    except (NotYours, TooLate) as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, TOLD[verb])


def _step_rows(request: HttpRequest, workflow: WorkflowSpec, progress: Progress) -> list[StepRow]:
    steps = dict.fromkeys(progress.waits, Step()) | progress.steps
    calls = [step.call_id for step in steps.values() if step.call_id]
    logged = visible_records(staff_of(request)).filter(kind="call", record_id__in=calls)
    records = {record.call_id: record for record in logged}
    rows = []
    for name, step in steps.items():
        record, undone = records.get(step.call_id), name.removeprefix(UNDO)
        rows.append(
            StepRow(
                name=name,
                label=name if undone == name else _("Undo of %(step)s") % {"step": undone},
                tool=call_of(workflow, name).tool,
                status=status_of(step),
                is_paused=step.status == "paused",
                error_code=step.error.code if step.error else "",
                record=record,
                why=headline(record)["note"] if record and step.error else "",
            )
        )
    return rows
