"""A workflow as the tool that callers see."""

from collections.abc import Mapping
from functools import cached_property

from executor.workflows.specs import WorkflowSpec
from registry.connectors.base import Operation, Traits
from registry.specs import ToolSpec
from registry.tools import Tool

WORKFLOW = "workflow"
DEFAULT_SECONDS = 7 * 86400.0


class WorkflowTool(Tool):
    @cached_property
    def workflow(self) -> WorkflowSpec:
        return WorkflowSpec.read(self.row.document())

    @cached_property
    def spec(self) -> ToolSpec:
        shared = {
            key: value for key, value in self.row.document().items() if key in ToolSpec.model_fields
        }
        # No lock by default: a step with the same resource would wait for its own workflow.
        defaults = {"timeout_seconds": DEFAULT_SECONDS, "lock": "false"}
        return ToolSpec.read(defaults | shared | {"transport": {"type": WORKFLOW}})

    @cached_property
    def operation(self) -> Operation:
        return Operation(type=WORKFLOW)

    @cached_property
    def traits(self) -> Traits:
        return Traits()

    @cached_property
    def outlives_its_request(self) -> bool:
        return True

    def _check_host(self) -> None:
        """A workflow has no connector."""


def goes_on_by(tool: Tool) -> str:
    """How its calls go on once they have been started, if they do."""
    return tool.operation.async_ or (WORKFLOW if tool.row.type == WORKFLOW else "")


def waits_for(workflow: WorkflowSpec, tools: Mapping[str, Tool]) -> dict[str, list[str]]:
    """For each step, in a workable order, the steps that must end before it starts."""
    waits: dict[str, list[str]] = {}
    last_write: list[str] = []
    since_write: list[str] = []
    for step in workflow.in_order():
        is_read = step.tool in tools and tools[step.tool].action == "read"
        in_turn = last_write if is_read else last_write + since_write
        implied = in_turn if step.needs is None else []
        waits[step.id] = list(dict.fromkeys([*step.named_steps(), *implied]))
        if is_read:
            since_write = [*since_write, step.id]
        elif step.needs is None:
            last_write, since_write = [step.id], []
        else:
            last_write = [*last_write, step.id]
    return waits
