"""Policies, and the pages that explain them."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from executor import snapshot
from executor.admin import choosing, granting
from executor.admin.base import SectionAdmin
from executor.admin.explain import explain_page
from executor.admin.matrix import matrix_page
from executor.admin.pages import badge
from executor.config.lint import policy_notes
from policies.models import Agent, Policy
from policies.patterns import PatternIndex
from policies.specs import PolicySpec
from policies.staff import permitted
from reach_core.jsontext import Document
from reach_core.specs import Problem
from reach_core.words import shorten


@admin.register(Policy)
class PolicyAdmin(SectionAdmin):
    section_name = "policies"
    spec = PolicySpec
    list_views = {
        "explain": explain_page,
        "matrix": matrix_page,
        "grant": granting.grant_page,
        "targets": choosing.suggest_targets,
    }
    list_display = ("name", "principals", "rule_count", "mode", "updated_at")
    search_fields = ("name", "spec")

    @admin.display(description=_("principals"))
    def principals(self, row: Policy) -> str:
        return shorten(", ".join(row.document()["principals"]), 80)

    @admin.display(description=_("rules"))
    def rule_count(self, row: Policy) -> int:
        return len(row.document()["permissions"])

    @admin.display(description=_("mode"))
    def mode(self, row: Policy) -> str:
        if row.document().get("mode") == "audit_only":
            return badge("warn", _("Audit-only"))
        return badge("good", _("Enforced"))

    def starting_document(self, request: HttpRequest) -> Document:
        return granting.proposed_policy(request)

    def notes_on(self, row: Policy) -> list[Problem]:
        return policy_notes(snapshot.current(), row)


def policies_naming(request: HttpRequest, agent: Agent) -> QuerySet[Policy]:
    rows = list(snapshot.current().rows[Policy].values())
    index = PatternIndex(row.rules[0].principals if row.rules else () for row in rows)
    naming = [rows[position].pk for position in index.find(agent.principals)]
    return permitted(request.user, "view", Policy).filter(pk__in=naming)
