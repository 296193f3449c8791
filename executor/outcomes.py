"""Turns what a connector returned or raised into an outcome that the caller may see."""

from collections.abc import Collection

import msgspec

from executor.calls import Call, Outcome
from executor.errors import Error, error
from executor.scrubbing import attachment_holds, scrub
from policies.decisions import Limits
from policies.filtering import covers, first_rows, keep_fields, within_bytes
from policies.rules import Variables
from reach_core.expressions import ExpressionError, expression
from reach_core.jsontext import Json, as_text, deeper_than, dumps
from reach_core.words import shorten
from registry.connectors import errors
from registry.connectors.base import Reply
from registry.tools import Tool

MOST_DETAIL_CHARACTERS = 2000
MOST_DETAIL_LEVELS = 64


def conclude(
    call: Call,
    tool: Tool,
    answer: Reply | errors.ConnectorError,
    secrets: Collection[str],
    variables: Variables,
) -> Outcome:
    limits = call.decision.limits if call.decision else Limits(fields=())
    if isinstance(answer, Reply):
        try:
            return restrict(_succeeded(tool, answer, secrets, variables), limits)
        except errors.Unreadable as unreadable:
            answer = unreadable
        except RecursionError:
            answer = errors.Unreadable("The backend's reply is nested too deeply.")
    if isinstance(answer, errors.Unreadable) and not call.is_read:
        return Outcome(withheld=answer.message, backend_healthy=True)
    return restrict(_failed(tool, answer, secrets), limits)


def is_in_doubt(tool: Tool, failure: errors.ConnectorError) -> bool:
    """Whether this leaves a write that may or may not have taken effect."""
    is_safe = tool.action == "read" or failure.status in tool.spec.safe_to_retry
    return failure.may_have_run and not is_safe


def restrict(outcome: Outcome, limits: Limits) -> Outcome:
    """Apply a decision's limits. A result passes here before it is stored, and when it is read."""
    if limits == Limits():
        return outcome
    outcome = msgspec.structs.replace(outcome)
    if limits.fields is not None:
        _filter(outcome, limits.fields)
    if limits.max_rows is not None:
        outcome.data, cut = first_rows(outcome.data, limits.max_rows)
        outcome.more |= cut
    if limits.max_bytes is not None and outcome.data is not None:
        outcome.data, cut = within_bytes(outcome.data, limits.max_bytes)
        outcome.more |= cut
        if outcome.data is None:
            outcome.withheld = f"The result is over the {limits.max_bytes} bytes that rules allow."
    return outcome


def _filter(outcome: Outcome, fields: tuple[str, ...]) -> None:
    if outcome.error and outcome.quotes_backend:
        outcome.error = msgspec.structs.replace(outcome.error, details=None)
    if outcome.data is None:
        return
    if outcome.sources is not None:
        if not all(covers(fields, source) for source in outcome.sources):
            outcome.data, outcome.withheld = (
                None,
                "The result came from fields that you may not see.",
            )
    elif outcome.opaque or not isinstance(outcome.data, dict | list):
        outcome.data = None
        outcome.withheld = "The result is not made of fields, so a field filter withholds it."
    else:
        outcome.data, outcome.removed = keep_fields(outcome.data, fields)


def _succeeded(tool: Tool, reply: Reply, secrets: Collection[str], variables: Variables) -> Outcome:
    if reply.opaque and secrets and attachment_holds(reply.data, secrets):
        raise errors.Unreadable("The backend's attachment holds one of the gateway's secrets.")
    data, source = scrub(reply.data, secrets), tool.operation.result
    if source:
        try:
            data = expression(source, "reply").value(variables() | {"reply": data})
        except ExpressionError:
            # The error's own text could quote a field that the caller may not see.
            raise errors.Unreadable(f"The backend's reply does not fit {source}.") from None
    return Outcome(
        data=data,
        opaque=reply.opaque,
        more=reply.more,
        sources=reply.sources,
        removed=list(reply.removed),
        backend_healthy=True,
    )


def _failed(tool: Tool, failure: errors.ConnectorError, secrets: Collection[str]) -> Outcome:
    answered = isinstance(failure, errors.Rejected | errors.Unreadable)
    return Outcome(
        error=_error(tool, failure, secrets),
        quotes_backend=True,
        backend_healthy=False if failure.backend_at_fault else True if answered else None,
        credential_refused=failure.status == 401,
        unanswered=isinstance(failure, errors.Lost),
        partly_done=isinstance(failure, errors.JobFailed) and tool.action != "read",
    )


def _error(tool: Tool, failure: errors.ConnectorError, secrets: Collection[str]) -> Error:
    code, retryable, hint = _classify(tool, failure)
    hints = tool.spec.hints
    # Nothing may talk a model out of checking before it repeats a write.
    own_hint = "" if code == "outcome_unknown" else hints.get(str(failure.status)) or failure.hint
    return error(
        code,
        scrub(failure.message, secrets),
        hint=own_hint or hints.get(code) or hint,
        details=_bounded(failure.details, secrets),
        retryable=retryable,
        retry_after=failure.retry_after if retryable else None,
    )


def _classify(tool: Tool, failure: errors.ConnectorError) -> tuple[str, bool, str]:
    if is_in_doubt(tool, failure):
        return "outcome_unknown", False, ""
    match failure:
        case errors.BadArguments():
            return "invalid_arguments", False, ""
        case errors.Forbidden():
            return "permission_denied", False, ""
        case errors.Throttled():
            return "backend_rejected", True, "The backend is busy. Wait, then try again."
        case errors.Rejected():
            return "backend_rejected", failure.status in tool.spec.safe_to_retry, ""
        case errors.Misconfigured() | errors.Unreadable():
            return "backend_failed", False, "Repeating the call will not help. Tell the user."
        case errors.TimedOut():
            return "timeout", True, ""
    return "backend_failed", True, ""


def _bounded(said: Json, secrets: Collection[str]) -> Json:
    details = None if deeper_than(MOST_DETAIL_LEVELS, said) else scrub(said, secrets)
    if len(dumps(details)) <= MOST_DETAIL_CHARACTERS:
        return details
    return shorten(as_text(details), MOST_DETAIL_CHARACTERS)
