"""Answers: may this agent call this tool with these arguments, and why?"""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from executor import snapshot
from executor.admin.choosing import CallerForm, TargetField, caller_in, sample_arguments
from executor.admin.pages import render_page, require, staff_of
from executor.explaining import explain
from policies.models import Agent, Policy
from policies.staff import may, may_all, permitted


class ExplainForm(CallerForm):
    tool = TargetField()
    field_order = ("agent", "user", "tool", "arguments", "context")


def may_explain(request: HttpRequest) -> bool:
    """An answer quotes rules from any policy."""
    return may_all(request.user, "view", Policy)


def explain_page(request: HttpRequest) -> HttpResponse:
    require(may_explain(request))
    config, user = snapshot.refresh(), staff_of(request)
    linked = request.GET.dict()
    tool = config.tools.get(linked.get("tool", ""))
    if tool and may(user, "view", tool.row):
        linked.setdefault("arguments", sample_arguments(tool))
    # Typed arguments are posted, to keep them out of access logs. A link names only who and what.
    asked = request.POST or (linked if {"agent", "tool"} <= linked.keys() else None)
    form = ExplainForm(asked, initial=linked)
    form.offer(permitted(user, "view", Agent))
    answer: dict[str, Any] = {}
    if target := form.target(config, user):
        caller = caller_in(form.cleaned_data)
        told = explain(config, caller, target, form.cleaned_data["arguments"])
        policies = config.rows[Policy]
        answer = {
            "told": told,
            "caller": caller,
            "target": target,
            "rules": [(each, policies[each.rule.policy]) for each in told.rules],
        }
    return render_page(request, "explain", _("Explain a call"), form=form, **answer)
