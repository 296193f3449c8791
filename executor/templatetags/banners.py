"""What every page of the console must say."""

from typing import Any

from django import template

from executor import snapshot
from executor.admin.switching import is_audit_only
from policies.staff import may

register = template.Library()


@register.inclusion_tag("console/operators/banner.html")
def audit_only_banner(user: Any) -> dict[str, Any]:
    """All staff learn that rules are lifted. Only those who may see the agent learn whose."""
    agents = filter(is_audit_only, snapshot.current().directory.agents.values())
    return {"agents": [(agent, may(user, "view", agent)) for agent in agents] if user else []}
