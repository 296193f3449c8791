"""A tool's or an agent's recent calls, from the rollups."""

from typing import Any

from django.http import HttpRequest

from audit import rollups
from audit.access import scope_of
from policies.models import Agent
from registry.models import Tool

MOST_LISTED = 20


def of_tool(request: HttpRequest, row: Tool) -> dict[str, Any]:
    return {"stats": rollups.tool_stats(row.pk), **_uses(request, "agent", tool_ref=row.pk)}


def of_agent(request: HttpRequest, row: Agent) -> dict[str, Any]:
    return {"stats": rollups.agent_stats(row.name), **_uses(request, "tool_id", agent=row.name)}


def _uses(request: HttpRequest, by: str, **own: object) -> dict[str, Any]:
    """Totals go with the row. Who called what is part of the log, and needs the right to it."""
    scope = scope_of(request.user)
    readable = rollups.within(rollups.DAY, scope.rollups()).filter(**own)
    return {"uses": rollups.busiest(readable, by, MOST_LISTED), "reads_log": not scope.is_empty}
