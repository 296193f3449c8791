"""What an empty install needs before its first call."""

from typing import Any, NamedTuple

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from audit.models import Rollup
from policies.models import Agent, AgentKey, Policy
from registry.models import Tool


class FirstStep(NamedTuple):
    title: str
    text: str
    done: bool
    link: str = ""
    command: str = ""


def remaining(request: HttpRequest) -> list[FirstStep]:
    """Nothing, once a call has succeeded."""
    if Rollup.objects.filter(successes__gt=0).exists():
        return []
    call = (
        f"curl {request.build_absolute_uri('/api/v1/tools/TOOL/call')} "
        """-H 'Authorization: Bearer KEY' -d '{"arguments": {}}'"""
    )
    return [
        FirstStep(
            _("Register a tool"),
            _("Describe an operation of one of your systems, or import an OpenAPI description."),
            Tool.objects.exists(),
            _add_page(request, Tool),
        ),
        FirstStep(
            _("Create an agent and its key"),
            _("The key is shown once. The agent sends it with every call."),
            AgentKey.objects.exists(),
            _add_page(request, Agent),
        ),
        FirstStep(
            _("Grant access"),
            _("Nothing runs until a policy allows it."),
            Policy.objects.exists(),
            _add_page(request, Policy),
        ),
        FirstStep(_("Make the first call"), _("It appears here at once."), False, command=call),
    ]


def _add_page(request: HttpRequest, model: type[Model]) -> str:
    site: Any = admin.site
    if not site.is_registered(model) or not site.get_model_admin(model).has_add_permission(request):
        return ""
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_add")
