"""Circuit breakers: ops see them, trip them and reset them."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from executor import breakers, snapshot
from executor.admin.pages import may_any, render_page, require, staff_of
from executor.workflows.tools import WORKFLOW
from policies.staff import may_all, permitted
from registry.models import Connector, Tool

A_PAGE = 50


def may_see_breakers(request: HttpRequest) -> bool:
    return any(may_any(request.user, "view", model) for model in (Connector, Tool))


def breakers_page(request: HttpRequest) -> HttpResponse:
    require(may_see_breakers(request))
    user = staff_of(request)
    troubled = [each.backend for each in breakers.not_closed()]
    changeable = set(_backends(user, "change", troubled))
    if request.method == "POST":
        backend = request.POST.get("trip") or request.POST.get("reset", "")
        require(backend in changeable)
        if "trip" in request.POST:
            breakers.trip(backend, user.username)
            told = _("The breaker of %(name)s is open until it is reset.")
        else:
            breakers.reset(backend, user.username)
            told = _("The breaker of %(name)s is closed.")
        messages.success(request, told % {"name": backend})
        return redirect(request.get_full_path())
    wanted = request.GET.get("q", "").strip().lower()
    backends = [name for name in _backends(user, "view", troubled) if wanted in name.lower()]
    page = Paginator(backends, A_PAGE).get_page(request.GET.get("page"))
    rows = [(breakers.breaker(name), name in changeable) for name in page]
    return render_page(request, "breakers", _("Circuit breakers"), page=page, rows=rows)


def _backends(user: User, verb: str, troubled: list[str]) -> list[str]:
    """Those on which the user has the right, with the troubled ones first."""
    tools = permitted(user, verb, Tool).exclude(type=WORKFLOW)
    connectors = permitted(user, verb, Connector).values_list("name", flat=True)
    names = [f"connector/{name}" for name in connectors]
    names += [f"tool/{name}" for name in _with_own_breaker(tools)]
    # A breaker can outlast its tool or connector, and someone must be able to close it.
    known = troubled if may_all(user, verb, Connector) and may_all(user, verb, Tool) else set(names)
    return list(dict.fromkeys([*(name for name in troubled if name in known), *names]))


def _with_own_breaker(tools: QuerySet[Tool]) -> list[str]:
    compiled = snapshot.refresh().tools
    # Only these can have one, so that the rest of a large catalogue is not compiled.
    likely = Q(connector="") | Q(spec__contains='"breaker"') | Q(spec__contains='"max_concurrency"')
    return [
        name
        for name, connector in tools.filter(likely).values_list("name", "connector")
        if not connector or (name in compiled and compiled[name].backend == f"tool/{name}")
    ]
