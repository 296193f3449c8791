"""Keeps each name that a model may call pointing at one tool."""

from collections.abc import Iterator

from executor.config.plans import Plan
from executor.toolbox import builtins
from reach_core.specs import Invalid, Problem
from registry.for_models import safe_name


def names_are_distinct(plan: Plan) -> None:
    if problems := list(_problems(plan)):
        raise Invalid(problems)


def _problems(plan: Plan) -> Iterator[Problem]:
    tools = plan.after.tools
    new = [
        c for c in plan.changes if c.verb == "create" and c.section.name in ("tools", "workflows")
    ]
    owners = {safe_name(name): name for name in tools if safe_name(name) != name} if new else {}
    for change in new:
        name, place = change.name, (change.section.name, change.name)
        if name in builtins.NAMED:
            yield Problem(place, "This is the name of one of the gateway's built-in tools.")
        elif name in owners:
            yield Problem(place, f"Models know the tool {owners[name]} by this name.")
        elif safe_name(name) != name and safe_name(name) in tools:
            yield Problem(place, f"Models would know it as {safe_name(name)}, another tool's id.")
