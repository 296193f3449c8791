"""Agents, and the users whom they act for."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from executor.admin import keys, switching, usage
from executor.admin.base import SectionAdmin
from executor.admin.explain import may_explain
from executor.admin.forms.variants import AgentFields
from executor.admin.pages import badge
from executor.admin.policies import policies_naming
from policies.models import Agent, EndUser
from policies.specs import AgentSpec, UserSpec
from reach_core.words import shorten


@admin.display(description=_("groups"))
def groups(row: Agent | EndUser) -> str:
    return ", ".join(row.profile.groups)


@admin.register(Agent)
class AgentAdmin(SectionAdmin):
    section_name = "agents"
    spec = AgentSpec
    form_fields = AgentFields
    page_template = "agent"
    row_views = {
        "switch": switching.switch,
        "resume": switching.resume,
        "audit_only": switching.audit_only,
        "issue_key": keys.issue,
        "revoke_key": keys.revoke,
    }
    list_display = ("name", "gist", groups, "state")
    list_filter = ("switched_off",)
    search_fields = ("name", "spec")

    @admin.display(description=_("description"))
    def gist(self, row: Agent) -> str:
        return shorten(row.profile.description, 80)

    @admin.display(description=_("state"))
    def state(self, row: Agent) -> str:
        states = (
            (row.switched_off, "bad", _("Switched off")),
            (row.suspended_reason, "bad", _("Suspended")),
            (row.is_audit_only, "warn", _("Audit-only")),
        )
        badges = [[badge(tone, name)] for holds, tone, name in states if holds]
        return format_html_join(" ", "{}", badges) or badge("good", _("Active"))

    def page_context(self, request: HttpRequest, row: Agent) -> dict[str, Any]:
        return usage.of_agent(request, row) | {
            "state": self.state(row),
            "keys": row.keys.order_by("-revoked_at", "-pk")[: keys.MOST_LISTED],
            "now": timezone.now(),
            "policies": policies_naming(request, row),
            "audit_only_hours": switching.AUDIT_ONLY_HOURS,
            "may_explain": may_explain(request),
        }


@admin.register(EndUser)
class EndUserAdmin(SectionAdmin):
    section_name = "users"
    spec = UserSpec
    list_display = ("name", groups, "updated_at")
    search_fields = ("name", "spec")
