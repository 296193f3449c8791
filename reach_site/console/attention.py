"""What waits for a person, as far as this member of staff may know of it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _
from redis import RedisError

from audit import journal, wording
from audit.admin.base import request_scope
from executor import breakers, snapshot
from executor.admin.breakers import may_see_breakers
from executor.durable import approvals, resolving
from executor.models import DurableCall, State
from executor.workflows import steering
from policies import staff
from policies.models import Agent
from registry.models import Connector, Tool

NAMED = 3
# Records are due in the log within this time.
LAG_SECONDS = 2


class Concern(NamedTuple):
    title: str
    icon: str
    figure: int | str
    # Empty while all is well.
    tone: str
    # Each is a text and the page that it leads to, if any.
    examples: list[tuple[str, str]]


def concerns(request: HttpRequest) -> list[Concern]:
    found = [each(request) for each in (_approvals, _unknown_outcomes, _paused, _suspended_agents)]
    try:
        return [*found, *_kept_in_redis(request)]
    except RedisError:
        return [*found, Concern("Redis", "cloud_off", _("Down"), "bad", [])]


def _approvals(request: Any) -> Concern:
    waiting = DurableCall.objects.filter(due_at__isnull=False, state=State.AWAITING_APPROVAL)
    count, examples = _calls(request, waiting, approvals.waiting_for(request.user), "approval")
    return Concern(_("Waiting approvals"), "approval", count, "info" if count else "", examples)


def _unknown_outcomes(request: Any) -> Concern:
    unknown = DurableCall.objects.filter(status="unknown")
    count, examples = _calls(request, unknown, resolving.unknown_for(request.user), "unknownwrite")
    return Concern(_("Unknown outcomes"), "help", count, "bad" if count else "", examples)


def _paused(request: Any) -> Concern:
    paused = DurableCall.objects.filter(due_at__isnull=False, status="paused")
    count, examples = _calls(request, paused, steering.steerable_by(request.user), "workflowrun")
    return Concern(_("Paused workflows"), "pause_circle", count, "warn" if count else "", examples)


def _calls(
    request: HttpRequest, calls: QuerySet[DurableCall], own: QuerySet[DurableCall], page: str
) -> tuple[int, list[tuple[str, str]]]:
    """Those that the reader may decide lead to where that is done, and the rest to their traces."""
    audited = request_scope(request).tools
    if audited is not None:
        calls = calls.filter(tool_ref__in=list(audited)) | calls.filter(pk__in=own.values("pk"))
    examples = []
    for call in calls.order_by("-created_at").only("tool_id", "agent", "trace_id")[:NAMED]:
        if own.filter(pk=call.pk).exists():
            link = reverse(f"admin:executor_{page}_change", args=[call.pk])
        else:
            link = reverse("admin:audit_trace", args=[call.trace_id])
        examples.append((f"{call.tool_id} · {call.agent}", link))
    return calls.count(), examples


def _suspended_agents(request: HttpRequest) -> Concern:
    agents = staff.permitted(request.user, "view", Agent).exclude(suspended_reason="")
    count = agents.count()
    examples = [
        (agent.name, reverse("admin:policies_agent_change", args=[agent.pk]))
        for agent in agents[:NAMED]
    ]
    return Concern(_("Suspended agents"), "block", count, "warn" if count else "", examples)


def _kept_in_redis(request: HttpRequest) -> Iterator[Concern]:
    troubled = [each.backend for each in breakers.not_closed()]
    known = _known_backends(request) if troubled else None
    names = [name for name in troubled if known is None or name in known]
    page = reverse("admin:registry_connector_breakers") if may_see_breakers(request) else ""
    examples = [(name.partition("/")[2], page) for name in names[:NAMED]]
    yield Concern(_("Open breakers"), "electric_bolt", len(names), "bad" if names else "", examples)
    if request_scope(request).is_whole:
        entries, lag = journal.backlog_in_redis().plus(journal.backlog_in_postgres())
        is_late = lag > LAG_SECONDS
        backlog = [(_("%d records wait") % entries, "")] if is_late else []
        figure = wording.duration(lag * 1000)
        yield Concern(_("Audit lag"), "timer", figure, "bad" if is_late else "", backlog)


def _known_backends(request: HttpRequest) -> set[str] | None:
    """None stands for all."""
    user, tools = request.user, snapshot.current().tools
    if request_scope(request).is_whole or staff.may_all(user, "view", Tool):
        return None
    own_tools = staff.permitted(user, "view", Tool).values_list("name", flat=True)
    connectors = staff.permitted(user, "view", Connector).values_list("name", flat=True)
    return {
        *(tools[name].backend for name in own_tools if name in tools),
        *(f"connector/{name}" for name in connectors),
    }
