"""What every page of the console must say."""

from typing import Any

from django import template

from executor import snapshot
from policies.staff import may

register = template.Library()


@register.inclusion_tag("console/operators/banner.html")
def audit_only_banner(user: Any) -> dict[str, Any]:
    """All staff learn that rules are lifted. Only those who may see the agent learn whose."""
    agents = [each for each in snapshot.current().directory.agents.values() if each.is_audit_only]
    return {"agents": [(agent, may(user, "view", agent)) for agent in agents]}
