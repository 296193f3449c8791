"""Workflows: their list, and a page for each with its graph."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from executor import snapshot
from executor.admin.forms.groups import Group
from executor.admin.forms.nodes import Node
from executor.admin.graphs import graph
from executor.admin.runs import runs_of
from executor.admin.tools import CallableAdmin
from executor.models import Workflow
from executor.workflows.specs import WorkflowSpec
from executor.workflows.tools import WORKFLOW, waits_for
from reach_core.jsontext import Document
from reach_core.specs import Invalid
from reach_core.words import shorten

RECENT_RUNS = 5
UPFRONT = ("description", "input_schema", "steps", "result", "on_failure")


class WorkflowFields(Group):
    """The steps come first, and a tool's finer points are folded away."""

    def parts(self) -> Iterable[Node]:
        keys = dict.fromkeys([*UPFRONT, *WorkflowSpec.keys()])
        return self.fields(WorkflowSpec, keys)

    def is_uncommon(self, child: Node) -> bool:
        return child.slot.key not in UPFRONT


@admin.register(Workflow)
class WorkflowAdmin(CallableAdmin):
    section_name = "workflows"
    spec = WorkflowSpec
    form_fields = WorkflowFields
    page_template = "workflow"
    list_display = ("tool_id", "gist", "steps", "state")

    @admin.display(description=_("steps"))
    def steps(self, row: Workflow) -> str:
        return shorten(", ".join(step["id"] for step in row.document()["steps"]), 60)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workflow]:
        return super().get_queryset(request).filter(type=WORKFLOW)

    def starting_document(self, request: HttpRequest) -> Document:
        return {"steps": [{"id": "first"}]}

    def page_context(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        context = super().page_context(request, row)
        context["runs"] = runs_of(request).filter(call__tool_ref=row.pk)[:RECENT_RUNS]
        # One that has stopped being valid must still open, so that it can be mended.
        with suppress(Invalid):
            workflow = WorkflowSpec.read(row.document())
            context["graph"] = graph(workflow, waits_for(workflow, snapshot.current().tools))
        return context
