"""Every way in which a call can fail, as callers see it."""

from typing import NamedTuple

import msgspec

from reach_core.jsontext import Json


class Kind(NamedTuple):
    http_status: int
    status: str
    hint: str
    retryable: bool = False
    # Whether it counts towards suspending a runaway agent.
    agents_fault: bool = False


LATER = "Nothing was changed. Wait a moment, then try again."
KINDS = {
    "invalid_request": Kind(400, "error", "Correct the request and send it again."),
    "invalid_arguments": Kind(400, "error", "Correct the arguments and call again.", False, True),
    "unauthenticated": Kind(401, "error", "Send Authorization: Bearer with a valid key."),
    "permission_denied": Kind(
        403,
        "denied",
        "Do not repeat this call. Tell the user that it is not permitted.",
        False,
        True,
    ),
    "agent_suspended": Kind(403, "denied", "Stop calling. A person must resume this agent."),
    "rejected": Kind(403, "denied", "Do not repeat this call. Tell the user the reason."),
    "unknown_tool": Kind(404, "error", "List the tools to see which you may use.", False, True),
    "unknown_call": Kind(404, "error", "Check the call's id. Results are kept for an hour."),
    "not_found": Kind(404, "error", "The routes are described at /api/docs/."),
    "method_not_allowed": Kind(405, "error", "The routes are described at /api/docs/."),
    "cancelled": Kind(409, "cancelled", "Make a new call if it is still needed."),
    "too_large": Kind(413, "error", "Send less in one request."),
    "idempotency_mismatch": Kind(422, "error", "Use a new key for a new call.", False, True),
    "backend_rejected": Kind(
        424, "error", "Do not repeat the call as it is. Check the arguments.", False, True
    ),
    "step_failed": Kind(424, "error", "Nothing was changed. Tell the user which step failed."),
    "outcome_unknown": Kind(
        424, "unknown", "The write may have taken effect. Check whether it did before trying again."
    ),
    "rate_limited": Kind(429, "denied", LATER, True),
    "budget_exhausted": Kind(429, "denied", "Answer with what you have, or open a new session."),
    "internal_error": Kind(500, "error", "Tell the gateway's operators this call's id."),
    "backend_failed": Kind(502, "error", LATER, True),
    "circuit_open": Kind(503, "error", LATER, True),
    "overloaded": Kind(503, "error", LATER, True),
    "unavailable": Kind(503, "error", LATER, True),
    "timeout": Kind(504, "timeout", LATER, True),
}


class Error(msgspec.Struct, frozen=True):
    code: str
    message: str
    hint: str
    retryable: bool
    details: Json = None
    retry_after: float | None = None

    @property
    def kind(self) -> Kind:
        return KINDS[self.code]


def error(
    code: str,
    message: str,
    *,
    hint: str = "",
    details: Json = None,
    retryable: bool | None = None,
    retry_after: float | None = None,
) -> Error:
    kind = KINDS[code]
    if retry_after is None and kind.http_status == 503:
        retry_after = 1
    retryable = kind.retryable if retryable is None else retryable
    return Error(code, message, hint or kind.hint, retryable, details, retry_after)


class Refusal(Exception):
    """The request goes no further."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        hint: str = "",
        details: Json = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.error = error(code, message, hint=hint, details=details, retry_after=retry_after)


def unavailable() -> Refusal:
    return Refusal("unavailable", "The gateway cannot reach its own Redis or Postgres.")
