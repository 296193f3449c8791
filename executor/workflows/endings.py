"""How a workflow that is over is told to its caller."""

from executor.calls import Outcome
from executor.errors import Error, error
from executor.workflows.progress import UNDO, Progress
from executor.workflows.specs import WorkflowSpec
from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Document

# A step's error keeps its code where that code is true of the workflow too.
PASSED_ON = {
    **{code: code for code in ("invalid_arguments", "permission_denied", "backend_rejected")},
    **{code: code for code in ("rejected", "agent_suspended", "cancelled")},
    "unknown_tool": "permission_denied",
}


def outcome_of(workflow: WorkflowSpec, progress: Progress, variables: Document) -> Outcome:
    made_from = [call for step in progress.steps.values() for call in step.made_from]
    if progress.stopping:
        return Outcome(error=_error(progress), quotes_backend=True, made_from=made_from)
    if workflow.result is None:
        data = {name: progress.steps[name].data for name in progress.waits}
        return Outcome(data=data, made_from=made_from)
    try:
        data = expression(workflow.result, "steps").value(variables)
    except ExpressionError:
        return Outcome(withheld=f"Its steps' results do not fit {workflow.result}.")
    return Outcome(data=data, made_from=made_from)


def _error(progress: Progress) -> Error:
    """The message names only steps and codes: the details may quote results, and are filtered."""
    steps = progress.steps
    undone = [name for name in steps if UNDO + name in steps and steps[UNDO + name].is_done]
    standing = [n for n in progress.waits if n in steps and steps[n].status == "success"]
    lists = {
        "Undone": undone,
        "Done, and not undone": [name for name in standing if name not in undone],
        "May have taken effect": [name for name, step in steps.items() if step.is_in_doubt],
    }
    code, cause = _cause(progress)
    told = "".join(f" {label}: {', '.join(names)}." for label, names in lists.items() if names)
    details = {
        name: {"status": step.status, "call_id": step.call_id or None}
        | ({"error": step.error.code, "message": step.error.message} if step.error else {})
        for name, step in steps.items()
    }
    hint = (
        "Running the workflow again would repeat the steps that stand. Tell the user what they are."
    )
    return error(code, cause + told, hint=hint if told else "", details=details, retryable=False)


def _cause(progress: Progress) -> tuple[str, str]:
    if progress.stopping == "cancelled":
        return "cancelled", "The workflow was cancelled."
    for name, step in progress.steps.items():
        if progress.stopping == "failed" and step.status == "failed" and step.error:
            code = PASSED_ON.get(step.error.code, "step_failed")
            reason = step.error.message if code == "rejected" else f"{step.error.code}."
            return code, f"The step {name} failed: {reason}"
    return "step_failed", "The workflow did not finish before its deadline."
