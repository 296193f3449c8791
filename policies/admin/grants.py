"""Form fields that give a person or a team rights on single tools, credentials and so on."""

from dataclasses import dataclass
from html import escape
from typing import Any

from django import forms
from django.contrib.auth.models import Group, User
from django.db.models import BigIntegerField, QuerySet
from django.db.models.functions import Cast
from django.forms.utils import flatatt
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from guardian.models import GroupObjectPermission, UserObjectPermission
from guardian.shortcuts import assign_perm, remove_perm
from unfold.widgets import UnfoldAdminSelect2MultipleWidget

from policies.models import Agent, EndUser, Policy
from policies.staff import permission
from reach_core.configured import Configured
from registry.models import Connector, Credential, LanguageModel, Tool

EDIT = ("change", "delete", "view")


@dataclass(frozen=True)
class Grant:
    label: Any
    model: type[Configured]
    # The first says whether it is held.
    verbs: tuple[str, ...]

    def rows(self, holder: User | Group) -> QuerySet[Configured]:
        """Those given to this very holder, and not through a group."""
        held = (
            GroupObjectPermission.objects.filter(group=holder)
            if isinstance(holder, Group)
            else UserObjectPermission.objects.filter(user=holder)
        ).filter(permission__codename=f"{self.verbs[0]}_{self.model._meta.model_name}")
        ids = held.annotate(row=Cast("object_pk", BigIntegerField())).values("row")
        return self.model._default_manager.filter(pk__in=ids).only("name")

    def give(self, holder: User | Group, rows: QuerySet[Configured]) -> None:
        old, new = ({row.pk for row in each} for each in (self.rows(holder), rows))
        for change, ids in ((assign_perm, new - old), (remove_perm, old - new)):
            for verb in self.verbs if ids else ():
                changed: Any = self.model._default_manager.filter(pk__in=ids)
                change(permission(verb, self.model), holder, changed)


GRANTS = {
    "edits_tools": Grant(_("Edits these tools"), Tool, EDIT),
    "audits_tools": Grant(_("Audits these tools' calls"), Tool, ("audit",)),
    "approves_tools": Grant(_("Approves these tools' calls"), Tool, ("approve",)),
    "edits_connectors": Grant(_("Edits these connectors"), Connector, EDIT),
    "uses_connectors": Grant(_("Uses these connectors"), Connector, ("use",)),
    "edits_credentials": Grant(_("Edits these credentials"), Credential, EDIT),
    "uses_credentials": Grant(_("Sends these credentials to any address"), Credential, ("use",)),
    "edits_models": Grant(_("Edits these models"), LanguageModel, EDIT),
    "edits_agents": Grant(_("Edits these agents and issues their keys"), Agent, EDIT),
    "edits_users": Grant(_("Edits these users"), EndUser, EDIT),
    "edits_policies": Grant(_("Edits these policies"), Policy, EDIT),
}


class _RowPicker(UnfoldAdminSelect2MultipleWidget):  # type: ignore[misc]
    """Django renders two templates for each option, which takes seconds for thousands of tools."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = set(self.format_value(value))
        rows = self.choices.queryset.values_list("pk", "name")
        options = SafeString(
            "".join(
                f'<option value="{pk}"{" selected" * (str(pk) in chosen)}>{escape(label)}</option>'
                for pk, label in rows
            )
        )
        own = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html('<select name="{}"{} multiple>{}</select>', name, own, options)


class _GrantsForm(forms.ModelForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, grant in GRANTS.items() if self.instance.pk else ():
            self.initial[name] = list(grant.rows(self.instance))

    def _save_m2m(self) -> None:
        super()._save_m2m()  # type: ignore[misc]
        for name in GRANTS.keys() & self.changed_data:
            GRANTS[name].give(self.instance, self.cleaned_data[name])


def with_grants(*bases: type) -> Any:
    """A form class that also has a field for each grant."""
    fields = {
        name: forms.ModelMultipleChoiceField(
            grant.model._default_manager.only("name"),
            label=grant.label,
            required=False,
            widget=_RowPicker,
        )
        for name, grant in GRANTS.items()
    }
    return type("FormWithGrants", (_GrantsForm, *bases), fields)


def granted(holder: User | Group) -> dict[str, list[str]]:
    held = {name: [row.name for row in grant.rows(holder)] for name, grant in GRANTS.items()}
    return {name: rows for name, rows in held.items() if rows}
