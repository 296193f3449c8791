"""Makes one real call of a tool, as a chosen agent."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from executor import pipeline, results, snapshot
from executor.admin.choosing import CallerForm, caller_in, sample_arguments
from executor.admin.pages import render_page, staff_of
from executor.calls import Ask
from executor.envelopes import Envelope, present
from policies.models import Agent
from policies.rulebook import Subject
from policies.staff import may, permitted
from reach_core.jsontext import digest
from reach_core.keys import new_id
from reach_core.stores import release_database
from registry import models
from registry.tools import Tool

WAIT_SECONDS = 20


class TryForm(CallerForm):
    # Sending the same page twice, as a reload does, then makes one write.
    attempt = forms.CharField(widget=forms.HiddenInput)
    real = forms.BooleanField(
        label=_("I understand that this changes real data"),
        error_messages={"required": _("Tick this to make the call.")},
    )


def try_page(request: HttpRequest, row: models.Tool) -> HttpResponse:
    config, user = snapshot.refresh(), staff_of(request)
    if (tool := config.tools.get(row.name)) is None:
        raise Http404
    # Whoever may change an agent could issue its key, and so may act as it.
    agents = permitted(user, "change", Agent)
    start = {
        "agent": request.GET.get("agent") or _first_able(config, agents, tool),
        "arguments": sample_arguments(tool),
    }
    form = TryForm(request.POST.copy() if request.method == "POST" else None, initial=start)
    form.offer(agents)
    if tool.action == "read":
        del form.fields["real"]
    envelope = (
        _call(user.username, tool, form.cleaned_data) if form.is_valid() else _earlier(request)
    )
    # The next call is another attempt, to be acknowledged anew.
    if form.is_bound:
        form.data["attempt"] = new_id()  # type: ignore[index]
        form.data.pop("real", None)  # type: ignore[attr-defined]
    form.initial["attempt"] = new_id()
    return render_page(
        request,
        "try",
        _("Try %(name)s") % {"name": row.name},
        row,
        form=form,
        tool=tool,
        has_agents=agents.exists(),
        envelope=envelope and envelope.document(),
    )


def _first_able(config: snapshot.Snapshot, agents: QuerySet[Agent], tool: Tool) -> str | None:
    offered = set(agents.values_list("name", flat=True))
    for name, agent in config.directory.agents.items():
        if name in offered and config.rulebook.offers(Subject(agent.principals), tool):
            return name
    return None


def _call(staff: str, tool: Tool, asked: dict[str, Any]) -> Envelope:
    ask = Ask(tool_id=tool.tool_id, arguments=asked["arguments"], source="admin", staff=staff)
    if tool.action != "read" or (tool.spec.idempotency and tool.spec.idempotency.required):
        ask.idempotency_key = digest(asked["attempt"], asked["arguments"], asked["context"])
    release_database()
    return pipeline.call(caller_in(asked), ask, WAIT_SECONDS)


def _earlier(request: HttpRequest) -> Envelope | None:
    """Where a call that this user tried, and that had not ended, stands now."""
    standing, user = results.find(request.GET.get("call", "")), staff_of(request)
    if standing is None or standing.call.staff != user.username:
        return None
    agent = Agent(pk=standing.call.caller.agent_ref)
    return present(standing) if may(user, "change", agent) else None
