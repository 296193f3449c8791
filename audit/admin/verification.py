"""The page on which an auditor has the log verified."""

from datetime import UTC, datetime

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from audit.admin.base import may_audit_all, show
from audit.integrity import requests
from audit.integrity.checkpoints import Checkpoint


def verify(request: HttpRequest) -> HttpResponse:
    if not may_audit_all(request):
        raise PermissionDenied
    entered, problem = request.POST.get("checkpoint", "").strip(), ""
    if request.method == "POST":
        try:
            checkpoint = Checkpoint.read(entered) if entered else None
        except ValueError as error:
            problem = str(error)
        else:
            requests.ask(request.user.get_username(), checkpoint)
            return redirect("admin:audit_verify")
    latest = requests.latest()
    response = show(
        request,
        "audit/verify.html",
        _("Verify the log"),
        status=400 if problem else 200,
        latest=latest,
        asked_at=latest and datetime.fromtimestamp(latest.asked_at, UTC),
        entered=entered,
        problem=problem,
        retention_days=settings.REACH_AUDIT_RETENTION_DAYS,
    )
    if latest and latest.report is None and not problem:
        response["Refresh"] = "1"
    return response
