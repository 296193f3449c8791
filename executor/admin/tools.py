"""Tools: their list, and a page for each."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from executor import breakers, snapshot
from executor.admin import editor, switching, usage
from executor.admin.base import SectionAdmin
from executor.admin.explain import may_explain
from executor.admin.forms.variants import ToolFields
from executor.admin.pages import badge, may_any, staff_of
from executor.admin.trying import try_page
from executor.config.advice import advice_for
from executor.workflows.tools import WORKFLOW
from policies.models import Agent
from reach_core.jsontext import Document
from reach_core.words import shorten
from registry import models
from registry.connectors.base import Connection
from registry.specs import ToolSpec


def _operation(config: snapshot.Snapshot, tool_id: str) -> Connection:
    return config.tools[tool_id].operation


class CallableAdmin(SectionAdmin):
    """What tools and workflows share: trying, the kill switch and their use."""

    page_template = "tool"
    row_views = {"try": try_page, "switch": switching.switch}
    search_fields = ("name", "description", "resource", "tags")

    @admin.display(description=_("tool ID"), ordering="name")
    def tool_id(self, row: models.Tool) -> str:
        return row.name

    @admin.display(description=_("description"))
    def gist(self, row: models.Tool) -> str:
        return shorten(row.description, 80)

    @admin.display(description=_("state"), ordering="switched_off")
    def state(self, row: models.Tool) -> str:
        return badge("bad", _("Switched off")) if row.switched_off else badge("good", _("On"))

    def page_context(self, request: HttpRequest, row: models.Tool) -> dict[str, Any]:
        return usage.of_tool(request, row) | {
            "advice": advice_for(snapshot.current(), row.name, staff_of(request)),
            "state": self.state(row),
            "may_try": may_any(request.user, "change", Agent),
            "may_explain": may_explain(request),
        }


@admin.register(models.Tool)
class ToolAdmin(CallableAdmin):
    section_name = "tools"
    spec = ToolSpec
    form_fields = ToolFields
    connection_of = _operation
    list_views = {"editor": editor.check}
    list_display = ("tool_id", "gist", "action", "type", "connector", "state")
    list_filter = ("action", "type", "connector", "visibility", "switched_off")

    def get_queryset(self, request: HttpRequest) -> QuerySet[models.Tool]:
        return super().get_queryset(request).exclude(type=WORKFLOW).defer("spec", "sealed_secrets")

    def starting_document(self, request: HttpRequest) -> Document:
        connector = request.GET.get("connector")
        return {"transport": {"connector": connector} if connector else {"type": "http"}}

    def page_context(self, request: HttpRequest, row: models.Tool) -> dict[str, Any]:
        context = super().page_context(request, row)
        if tool := snapshot.current().tools.get(row.name):
            context["breaker"] = breakers.breaker(tool.backend)
        return context
