"""What the log's pages share."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from audit.access import Scope, scope_of
from audit.models import Record


def request_scope(request: HttpRequest) -> Scope:
    """The menu asks several times for each page."""
    known = vars(request)
    if "audit_scope" not in known:
        known["audit_scope"] = scope_of(request.user)
    scope: Scope = known["audit_scope"]
    return scope


def may_audit(request: HttpRequest) -> bool:
    return not request_scope(request).is_empty


def may_audit_all(request: HttpRequest) -> bool:
    return request_scope(request).is_whole


def auditors_scope(request: HttpRequest) -> Scope:
    if not may_audit(request):
        raise PermissionDenied
    return request_scope(request)


def visible_record(request: HttpRequest, seq: int) -> Record:
    """Another team's record looks just like one that does not exist."""
    return get_object_or_404(auditors_scope(request).records(), seq=seq)


def show(
    request: HttpRequest, template: str, title: str, status: int = 200, **context: Any
) -> HttpResponse:
    context = admin.site.each_context(request) | {"title": title, **context}
    return render(request, template, context, status=status)
