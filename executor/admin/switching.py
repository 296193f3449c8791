"""The buttons that stop and restart an agent or a tool."""

from datetime import timedelta

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from executor import switches
from executor.admin.pages import require, row_url, staff_of
from policies.models import Agent, Policy
from policies.staff import may, may_all
from registry.models import Tool

AUDIT_ONLY_HOURS = (1, 4, 8, 24, 72, 168)


@require_POST
def switch(request: HttpRequest, row: Agent | Tool) -> HttpResponse:
    # A workflow's row is a proxy, and rights are given on the tool.
    concrete = row if isinstance(row, Agent) else Tool.objects.get(pk=row.pk)
    require(may(request.user, "change", concrete))
    # The button says which way, so that two people who press it do not undo each other.
    off = request.POST.get("state") != "on"
    switches.switch(concrete, staff_of(request).username, off=off)
    told = _("%(name)s is switched off.") if off else _("%(name)s is switched on.")
    return _done(request, row, told)


@require_POST
def resume(request: HttpRequest, agent: Agent) -> HttpResponse:
    require(may(request.user, "change", agent))
    switches.resume(agent, staff_of(request).username)
    return _done(request, agent, _("%(name)s is resumed."))


@require_POST
def audit_only(request: HttpRequest, agent: Agent) -> HttpResponse:
    """Zero hours ends it. To begin it lifts all rules, so it takes the right to edit them."""
    hours = {str(each): each for each in (0, *AUDIT_ONLY_HOURS)}.get(request.POST.get("hours", ""))
    if hours is None:
        raise BadRequest("Choose one of the listed times.")
    require(may(request.user, "change", agent))
    require(not hours or may_all(request.user, "change", Policy))
    until = timezone.now() + timedelta(hours=hours) if hours else None
    switches.set_audit_only(agent, staff_of(request).username, until)
    told = _("%(name)s is audit-only.") if hours else _("The rules of %(name)s are enforced again.")
    return _done(request, agent, told)


def _done(request: HttpRequest, row: Agent | Tool, told: str) -> HttpResponse:
    messages.success(request, told % {"name": row.name})
    return redirect(row_url(row))
