"""How a workflow that is over is told to its caller."""

from executor.calls import Call, Outcome
from executor.errors import error
from executor.workflows.progress import UNDO, Progress
from executor.workflows.specs import WorkflowSpec
from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Document, Json

# A step's error keeps its code where that code is true of the workflow too.
PASSED_ON = (
    *("invalid_arguments", "permission_denied", "backend_rejected"),
    *("rejected", "agent_suspended", "cancelled"),
)
WOULD_REPEAT = (
    "Running the workflow again would repeat the steps that stand. Tell the user what they are."
)


def outcome_of(workflow: WorkflowSpec, progress: Progress, variables: Document) -> Outcome:
    made_from = [call for step in progress.steps.values() for call in step.made_from]
    if progress.stopping:
        return _stopped(progress, made_from)
    try:
        data, used = _result(workflow, progress, variables)
    except ExpressionError:
        return Outcome(withheld=f"Its steps' results do not fit {workflow.result}.")
    more = any(step.more for name, step in progress.steps.items() if used is None or name in used)
    return Outcome(data=data, more=more, made_from=made_from)


def _result(
    workflow: WorkflowSpec, progress: Progress, variables: Document
) -> tuple[Json, set[str] | None]:
    """With the steps that it is made from, or None for all of them."""
    if workflow.result is None:
        return {name: progress.steps[name].data for name in progress.waits}, None
    result = expression(workflow.result, "steps")
    return result.value(variables), result.uses.get("steps", set())


def _stopped(progress: Progress, made_from: list[Call]) -> Outcome:
    """The message names only steps and codes: the details may quote results, and are filtered."""
    steps = progress.steps
    undone = [name for name in steps if UNDO + name in steps and steps[UNDO + name].is_done]
    done = [name for name in progress.waits if name in steps and steps[name].has_written]
    standing = [name for name in done if name not in undone]
    doubtful = [name for name, step in steps.items() if step.may_have_written]
    lists = {"Undone": undone, "Done, and not undone": standing, "May have taken effect": doubtful}
    code, cause = _cause(progress)
    told = "".join(f" {label}: {', '.join(names)}." for label, names in lists.items() if names)
    details = {
        name: {"status": step.status, "call_id": step.call_id or None}
        | ({"error": step.error.code, "message": step.error.message} if step.error else {})
        for name, step in steps.items()
    }
    hint = WOULD_REPEAT if told else ""
    return Outcome(
        error=error(code, cause + told, hint=hint, details=details, retryable=False),
        quotes_backend=True,
        made_from=made_from,
        partly_done=bool(standing or doubtful),
    )


def _cause(progress: Progress) -> tuple[str, str]:
    if progress.stopping == "cancelled":
        return "cancelled", "The workflow was cancelled."
    for name, step in progress.steps.items():
        if progress.stopping == "failed" and step.status == "failed" and step.error:
            code = "permission_denied" if step.error.code == "unknown_tool" else step.error.code
            code = code if code in PASSED_ON else "step_failed"
            reason = step.error.message if code == "rejected" else f"{step.error.code}."
            return code, f"The step {name} failed: {reason}"
    return "step_failed", "The workflow did not finish before its deadline."
