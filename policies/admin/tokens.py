"""Tokens for the management API. Staff see and issue their own; a superuser revokes anyone's."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin

from policies import keys, staff
from policies.models import StaffToken


@admin.register(StaffToken)
class TokenAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = fields = ("user", "last_characters", "created_at")
    ordering = ("user__username", "created_at")

    def get_queryset(self, request: Any) -> QuerySet[StaffToken]:
        tokens = StaffToken.objects.select_related("user").order_by(*self.ordering)
        return tokens if request.user.is_superuser else tokens.filter(user=request.user)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return staff.is_staff(request.user)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    has_view_permission = has_delete_permission = has_add_permission

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def add_view(self, request: Any, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        context = self.admin_site.each_context(request) | {"title": _("New token")}
        if request.method == "POST":
            context["token"] = keys.issue_staff_token(request.user, request.user.username)
        return TemplateResponse(request, "staff/new_token.html", context)

    def delete_model(self, request: HttpRequest, obj: StaffToken) -> None:
        keys.revoke_staff_token(obj, request.user.get_username())

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[StaffToken]) -> None:
        for token in queryset:
            self.delete_model(request, token)
