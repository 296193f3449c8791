"""Which agents may call which tools."""

from typing import NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from executor import snapshot
from executor.admin.explain import may_explain
from executor.admin.pages import render_page, require, staff_of
from executor.explaining import reach
from policies.callers import Caller
from policies.models import Agent
from policies.staff import permitted
from registry import models

AGENTS_A_PAGE, TOOLS_A_PAGE = 10, 40


class Mark(NamedTuple):
    tone: str
    label: object


MARKS = {
    "allowed": Mark("good", _("Allowed")),
    "limited": Mark("good", _("With limits")),
    "approval": Mark("warn", _("Approval")),
    "depends": Mark("info", _("Depends")),
    "denied": Mark("bad", _("Denied")),
    "none": Mark("plain", "–"),
}


def matrix_page(request: HttpRequest) -> HttpResponse:
    require(may_explain(request))
    config, staff, asked = snapshot.refresh(), staff_of(request), request.GET
    user = asked.get("user", "").strip() or None
    visible = {
        model: set(permitted(staff, "view", model).order_by().values_list("pk", flat=True))
        for model in (Agent, models.Tool, models.LanguageModel)
    }
    agents = [
        agent
        for agent in config.directory.agents.values()
        if agent.pk in visible[Agent]
        and _has(asked.get("agents", ""), agent.principals)
        and (user is None or config.directory.may_act_for(agent, user))
    ]
    columns = Paginator(agents, AGENTS_A_PAGE).get_page(asked.get("agents_page"))
    subjects = [config.directory.subject(Caller(agent.name, agent.pk, user)) for agent in columns]
    targets = [
        target
        for target in config.targets()
        if target.row.pk in visible[type(target.row)]
        and _has(asked.get("tools", ""), target.names)
        and ("granted" not in asked or any(config.rulebook.offers(s, target) for s in subjects))
    ]
    page = Paginator(targets, TOOLS_A_PAGE).get_page(asked.get("page"))
    rows = [
        (
            target,
            [
                (agent, MARKS[reach(config.rulebook, subject, target)])
                for agent, subject in zip(columns, subjects, strict=True)
            ],
        )
        for target in page
    ]
    heads = list(zip(columns, subjects, strict=True))
    return render_page(
        request, "matrix", _("Access matrix"), columns=columns, heads=heads, page=page, rows=rows
    )


def _has(wanted: str, names: tuple[str, ...]) -> bool:
    part = wanted.strip().lower()
    return not part or any(part in name.lower() for name in names)
