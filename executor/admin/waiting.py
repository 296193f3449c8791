"""Calls that wait for a person: approvals, and writes whose outcome is unknown."""

import json
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from executor import snapshot
from executor.admin.lists import CallsAdmin
from executor.admin.pages import may_any, may_resolve, require
from executor.durable import approvals, resolving
from executor.durable.approvals import MOST_REASON_CHARACTERS, NotYours, TooLate
from executor.models import Approval, DurableCall, UnknownWrite
from reach_core.jsontext import Json, dumps, indented
from reach_core.words import shorten
from registry.models import Tool


class _Queue(CallsAdmin):
    """A list of calls, and for each a page with a yes and a no."""

    template: str
    list_display: tuple[str, ...] = ("tool_id", "agent", "user", "arguments", "created_at")
    list_filter = ("tool_id", "agent")
    search_fields = ("=id", "=trace_id", "tool_id", "agent", "user")
    ordering = ("created_at",)

    def waiting(self, user: User) -> QuerySet[DurableCall]:
        raise NotImplementedError

    def decide(self, call_id: str, user: User, yes: bool, words: str) -> Any:
        """Returns what to tell the person."""
        raise NotImplementedError

    def facts(self, row: DurableCall, user: User) -> dict[str, Any]:
        """What the page shows besides the call itself."""
        return {}

    def get_queryset(self, request: Any) -> QuerySet[DurableCall]:
        calls: QuerySet[DurableCall] = self.model.objects.order_by("created_at")
        return calls.filter(pk__in=self.waiting(request.user).values("pk"))

    @admin.display(description=_("arguments"))
    def arguments(self, row: DurableCall) -> str:
        return shorten(dumps(row.call().arguments).decode(), 80)

    def change_view(self, request: Any, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        require(self.has_view_permission(request))
        if request.method == "POST" and request.POST.get("choice") in ("yes", "no"):
            self._decide(request, object_id)
        elif row := self.waiting(request.user).filter(pk=object_id).first():
            return TemplateResponse(request, self.template, self._context(request, row))
        else:
            messages.info(request, _("That call is not waiting for you, or no longer is."))
        return redirect(f"admin:executor_{self.opts.model_name}_changelist")

    def _decide(self, request: Any, call_id: str) -> None:
        words = request.POST.get("words", "").strip()[:MOST_REASON_CHARACTERS]
        try:
            told = self.decide(call_id, request.user, request.POST["choice"] == "yes", words)
        except DurableCall.DoesNotExist:
            raise Http404 from None
        except (NotYours, TooLate) as refusal:
            messages.error(request, str(refusal))
        else:
            messages.success(request, told)

    def _context(self, request: Any, row: DurableCall) -> dict[str, Any]:
        standing, tool = row.standing(), snapshot.current().tools.get(row.tool_id)
        return {
            **self.admin_site.each_context(request),
            "title": f"{self.opts.verbose_name.capitalize()}: {row.tool_id}",
            "row": row,
            "call": standing.call,
            "status": standing.status,
            "outcome": standing.outcome,
            "arguments": _exactly(standing.call.arguments),
            "description": tool and tool.row.description,
            "most_characters": MOST_REASON_CHARACTERS,
            **self.facts(row, request.user),
        }


@admin.register(Approval)
class ApprovalAdmin(_Queue):
    template = "staff/approval.html"

    def has_module_permission(self, request: Any) -> bool:
        return may_any(request.user, "approve", Tool)

    def waiting(self, user: User) -> QuerySet[DurableCall]:
        return approvals.waiting_for(user)

    def decide(self, call_id: str, user: User, yes: bool, words: str) -> Any:
        (approvals.approve if yes else approvals.reject)(call_id, user, words)
        return _("The call is approved.") if yes else _("The call is rejected.")

    def facts(self, row: DurableCall, user: User) -> dict[str, Any]:
        call = row.call()
        return {
            "expires_at": approvals.expiry(call),
            "obstacle": approvals.obstacle(call, user),
            "steps": approvals.trace_so_far(row, user),
        }


@admin.register(UnknownWrite)
class UnknownWriteAdmin(_Queue):
    template = "staff/unknown_write.html"

    def has_module_permission(self, request: Any) -> bool:
        return may_resolve(request)

    def waiting(self, user: User) -> QuerySet[DurableCall]:
        return resolving.unknown_for(user)

    def decide(self, call_id: str, user: User, yes: bool, words: str) -> Any:
        resolving.resolve(call_id, user, happened=yes, note=words)
        return _("What happened is recorded.")


def _exactly(arguments: Json) -> str:
    """Characters that are invisible, or reorder their neighbours, are spelled as escapes."""
    text = indented(arguments)
    return "".join(
        each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text
    )
