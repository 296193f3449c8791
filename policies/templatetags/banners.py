from typing import Any

from django import template
from django.db.models import QuerySet
from django.utils import timezone

from policies import staff
from policies.models import Agent

register = template.Library()


@register.simple_tag
def audit_only_agents(user: Any) -> QuerySet[Agent]:
    """Told to all staff, since such an agent can call any team's tools."""
    if not user or not staff.is_staff(user):
        return Agent.objects.none()
    return Agent.objects.filter(audit_only_until__gt=timezone.now()).only(
        "name", "audit_only_until"
    )
