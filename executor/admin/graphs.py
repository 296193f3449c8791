"""A workflow as console/operators/graph.html draws it: as written, or as far as a run has come."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from executor.workflows import layout
from executor.workflows.progress import UNDO, Progress, Step
from executor.workflows.specs import StepSpec, WorkflowSpec

HEAD_HEIGHT, LINE_HEIGHT = 60, 20


class Remark(NamedTuple):
    icon: str
    text: str


class Node(NamedTuple):
    spec: StepSpec
    box: layout.Box
    remarks: list[Remark]
    # A key of audit.wording.STATES. Empty unless a run is drawn.
    status: str


def graph(
    workflow: WorkflowSpec, waits: Mapping[str, list[str]], progress: Progress | None = None
) -> dict[str, Any]:
    specs = {step.id: step for step in workflow.steps}
    remarks = {name: _remarks(step) for name, step in specs.items()}
    heights = {name: HEAD_HEIGHT + LINE_HEIGHT * len(each) for name, each in remarks.items()}
    drawn = layout.lay_out(waits, heights)
    nodes = [
        Node(specs[name], box, remarks[name], _status_in_graph(progress, name) if progress else "")
        for name, box in drawn.boxes.items()
    ]
    return drawn._asdict() | {"nodes": nodes, "node_width": layout.WIDTH}


def status_of(step: Step) -> str:
    if step.is_in_doubt:
        return "unknown"
    if step.status == "due":
        return "retrying" if step.error else "not_started"
    if step.status == "failed":
        return "cancelled" if step.error and step.error.code == "cancelled" else "error"
    return step.status


def _status_in_graph(progress: Progress, name: str) -> str:
    if undo := progress.steps.get(UNDO + name):
        return {"success": "undone", "failed": "not_undone"}.get(undo.status, "undoing")
    return status_of(progress.steps.get(name, Step()))


def _remarks(step: StepSpec) -> list[Remark]:
    remarks = []
    if step.when:
        remarks.append(Remark("alt_route", _("If %(condition)s") % {"condition": step.when}))
    if step.retries:
        text = ngettext("%(count)d retry", "%(count)d retries", step.retries)
        remarks.append(Remark("refresh", text % {"count": step.retries}))
    if step.undo:
        remarks.append(Remark("undo", _("Undo: %(tool)s") % {"tool": step.undo.tool}))
    return remarks
