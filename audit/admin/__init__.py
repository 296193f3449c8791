"""The log in the console. Nothing here can change a record."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, path
from unfold.admin import ModelAdmin

from audit.admin import log, traces, verification
from audit.admin.base import may_audit
from audit.models import Record


@admin.register(Record)
class RecordAdmin(ModelAdmin):  # type: ignore[misc]
    """Has pages of its own, since the admin's list counts and skips rows."""

    def get_urls(self) -> list[URLPattern]:
        pages: dict[str, tuple[str, Any]] = {
            "audit_record_changelist": ("", log.browse),
            "audit_record_change": ("<int:seq>/change/", log.record),
            "audit_export": ("export/", log.export),
            "audit_verify": ("verify/", verification.verify),
            "audit_step": ("traces/step/<int:seq>/", traces.step),
            "audit_traces": ("traces/", traces.recent),
            "audit_trace": ("traces/id/<path:trace_id>/", traces.replay),
        }
        return [
            path(route, self.admin_site.admin_view(view), name=name)
            for name, (route, view) in pages.items()
        ]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return may_audit(request)

    def has_view_permission(self, request: HttpRequest, obj: Record | None = None) -> bool:
        return may_audit(request)

    def has_add_permission(self, request: HttpRequest, obj: Record | None = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission
