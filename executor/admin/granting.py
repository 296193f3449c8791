"""A short way to a new policy: choose an agent and a tool, then review the rule."""

from itertools import count

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from executor import snapshot
from executor.admin.choosing import AgentForm, TargetField
from executor.admin.pages import render_page, require, staff_of, url_of
from policies.models import Agent, Policy
from policies.staff import may_all, permitted
from reach_core.jsontext import Document
from reach_core.words import shorten


class GrantForm(AgentForm):
    tool = TargetField()


def grant_page(request: HttpRequest) -> HttpResponse:
    require(may_all(request.user, "add", Policy))
    form = _form(request)
    if form.target(snapshot.refresh(), staff_of(request)):
        return redirect(f"{url_of(Policy, 'add')}?{request.GET.urlencode()}")
    return render_page(request, "grant", _("Grant access"), form=form)


def proposed_policy(request: HttpRequest) -> Document:
    """Allows just the agent and the tool that the address names, if it names them."""
    form, config = _form(request), snapshot.refresh()
    if (target := form.target(config, staff_of(request))) is None:
        return {}
    agent, resource = form.cleaned_data["agent"].name, target.names[0]
    plain = shorten(f"{agent} uses {resource}", 240)
    names = (f"{plain} ({number})" if number > 1 else plain for number in count(1))
    return {
        "name": next(name for name in names if name not in config.rows[Policy]),
        "principals": [f"agent:{agent}"],
        "permissions": [{"resource": [resource], "action": [target.action]}],
    }


def _form(request: HttpRequest) -> GrantForm:
    is_complete = {"agent", "tool"} <= request.GET.keys()
    form = GrantForm(request.GET if is_complete else None, initial=request.GET.dict())
    form.offer(permitted(request.user, "view", Agent))
    return form
