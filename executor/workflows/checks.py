"""Holds workflows to the tools that they name."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from executor.config.plans import Plan
from executor.workflows.tools import WorkflowTool
from reach_core.specs import Invalid, Problem
from reach_core.words import did_you_mean
from registry import models


def check_workflows(plan: Plan) -> None:
    if not any(change.section.model is models.Tool for change in plan.changes):
        return
    tools = plan.after.tools
    workflows = {name: tool for name, tool in tools.items() if isinstance(tool, WorkflowTool)}
    seen = set(plan.visible(models.Tool)) if workflows else set()
    if problems := [found for each in workflows.values() for found in _problems(each, plan, seen)]:
        raise Invalid(problems)
    uses = {name: [used for _, used in each.workflow.tools()] for name, each in workflows.items()}
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"A workflow cannot call itself: {' > '.join(cycle)}."
        raise Invalid.at(("workflows", cycle[0], "steps"), message) from None


def _problems(workflow: WorkflowTool, plan: Plan, seen: set[str]) -> Iterable[Problem]:
    """A step's result becomes the workflow's, so a new step may not name another team's tool."""
    tools, old = plan.after.tools, plan.before.tools.get(workflow.tool_id)
    kept = {name for _, name in old.workflow.tools()} if isinstance(old, WorkflowTool) else set()
    for place, name in workflow.workflow.tools():
        at = ("workflows", workflow.tool_id, *place)
        if name not in tools or not (name in seen or name in kept):
            yield Problem(at, f"There is no tool {name!r}.{did_you_mean(name, seen)}")
        elif workflow.action == "read" and tools[name].action != "read":
            yield Problem(at, f"The workflow is a read, and {name} is not.")
