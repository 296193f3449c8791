"""Members of staff and their groups. Whoever edits these can have any right, so superusers do."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminSelect2MultipleWidget

from audit.changes import record_change
from policies.accounts import record_new_password
from policies.admin.grants import GRANTS, granted, with_grants
from policies.roles import ROLES
from reach_core.jsontext import Document

OWN_ROWS: Any = (_("Rights on single entries"), {"fields": tuple(GRANTS)})
MEANINGFUL = {*(name for names in ROLES.values() for name in names), "use_credential"}

admin.site.unregister([User, Group])

# The database holds the names of rights only in English.
CAN = {
    "view": _("Can view %(kind)s"),
    "add": _("Can add %(kind)s"),
    "change": _("Can change %(kind)s"),
    "delete": _("Can delete %(kind)s"),
}


class _RightsField(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Permission) -> str:
        verb = obj.codename.partition("_")[0]
        if verb in CAN:
            return CAN[verb] % {"kind": obj.content_type.name}
        return gettext(obj.name)


class _ForSuperusers(ModelAdmin):  # type: ignore[misc]
    section: str

    def has_module_permission(self, request: HttpRequest) -> bool:
        return bool(request.user.is_superuser)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    has_view_permission = has_change_permission = has_delete_permission = has_add_permission

    def formfield_for_dbfield(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        if not db_field.many_to_many:
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        picker: dict[str, Any] = {"required": False, "widget": UnfoldAdminSelect2MultipleWidget}
        if db_field.related_model is Group:
            return forms.ModelMultipleChoiceField(Group.objects.all(), label=_("Groups"), **picker)
        rights = Permission.objects.filter(codename__in=MEANINGFUL).select_related("content_type")
        return _RightsField(rights, label=_("Rights on all entries"), **picker)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        form.before = _described(type(obj).objects.get(pk=obj.pk)) if change else None
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if (after := _described(form.instance)) != form.before:
            self.record(request, form.instance, form.before, after)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        with transaction.atomic():
            self.record(request, obj, _described(obj), None)
            obj.delete()

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Rights and tokens go with their holder."""
        return [str(each) for each in objs], {}, set(), []

    def record(self, request: HttpRequest, row: Any, *documents: Any) -> None:
        record_change(request.user.get_username(), self.section, str(row), *documents)


@admin.register(User)
class MemberAdmin(_ForSuperusers, auth_admin.UserAdmin):  # type: ignore[type-arg]
    section = "staff"
    actions = None
    filter_horizontal = ()
    form = with_grants(UserChangeForm)
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    list_display = ("username", "email", "roles", "is_superuser", "is_active", "last_login")
    list_filter = ("groups", "is_superuser", "is_active")
    add_fieldsets = ((None, {"fields": ("username", "email", "password1", "password2", "groups")}),)
    fieldsets = (
        (None, {"fields": ("username", "password", "first_name", "last_name", "email")}),
        (_("Rights"), {"fields": ("is_active", "is_superuser", "groups", "user_permissions")}),
        OWN_ROWS,
    )

    @admin.display(description=_("groups"))
    def roles(self, member: User) -> str:
        return ", ".join(group.name for group in member.groups.all())

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.prefetch_related("groups").order_by("username")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        # One superuser always remains.
        return ("is_active", "is_superuser") if obj == request.user else ()

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj != request.user and self.has_module_permission(request)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.is_staff = True
        super().save_model(request, obj, form, change)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> Any:
        with transaction.atomic():
            response = super().user_change_password(request, id, form_url)
            if request.method == "POST" and response.status_code == 302:
                record_new_password(request.user.get_username(), User.objects.get(pk=id).username)
        return response


@admin.register(Group)
class GroupAdmin(_ForSuperusers, auth_admin.GroupAdmin):
    section = "staff groups"
    actions = None
    filter_horizontal = ()
    form = with_grants()
    list_display = ("name", "members")
    fieldsets = ((None, {"fields": ("name", "permissions")}), OWN_ROWS)

    @admin.display(description=_("members"))
    def members(self, group: Group) -> str:
        return ", ".join(member.username for member in group.user_set.all())

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.prefetch_related("user_set").order_by("name")


def _described(row: User | Group) -> Document:
    if isinstance(row, Group):
        about: Document = {"name": row.name}
        rights: Any = row.permissions
    else:
        names = ("username", "first_name", "last_name", "email", "is_active", "is_superuser")
        about, rights = {name: getattr(row, name) for name in names}, row.user_permissions
        about["groups"] = sorted(row.groups.values_list("name", flat=True))
    return {**about, "rights": sorted(rights.values_list("codename", flat=True)), **granted(row)}
