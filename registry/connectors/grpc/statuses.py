"""gRPC's status codes as the gateway's errors."""

from grpc import StatusCode as Code

from registry.connectors import errors

# With the HTTP status by which a tool's `hints` and `safe_to_retry` name it.
MEANINGS: dict[Code, tuple[type[errors.ConnectorError], int | None]] = {
    Code.INVALID_ARGUMENT: (errors.Rejected, 400),
    Code.OUT_OF_RANGE: (errors.Rejected, 400),
    Code.UNAUTHENTICATED: (errors.Rejected, 401),
    Code.PERMISSION_DENIED: (errors.Rejected, 403),
    Code.NOT_FOUND: (errors.Rejected, 404),
    Code.ALREADY_EXISTS: (errors.Rejected, 409),
    Code.ABORTED: (errors.Rejected, 409),
    Code.FAILED_PRECONDITION: (errors.Rejected, 412),
    Code.RESOURCE_EXHAUSTED: (errors.Throttled, 429),
    Code.UNIMPLEMENTED: (errors.Misconfigured, 501),
    Code.UNKNOWN: (errors.Failed, 500),
    Code.INTERNAL: (errors.Failed, 500),
    Code.DATA_LOSS: (errors.Failed, 500),
    # A broken connection gives these too, so no tool can declare them safe.
    Code.UNAVAILABLE: (errors.Lost, None),
    Code.CANCELLED: (errors.Lost, None),
    Code.DEADLINE_EXCEEDED: (errors.TimedOut, None),
}


def failure(code: Code, said: str, *, read_only: bool, begun: bool) -> errors.ConnectorError:
    """`begun`: a part of the reply has arrived, so the backend did not simply refuse."""
    kind, status = MEANINGS[code]
    # gRPC reports a reply that is too large as if the server had been too busy to start.
    if code == Code.RESOURCE_EXHAUSTED and "message larger than max" in said.lower():
        if not said.startswith("SERVER: Received"):
            kind = errors.Unreadable if read_only else errors.Lost
            return kind("The backend's reply is over the size limit.", details=said)
        kind, status = errors.Rejected, 413
    if begun and not read_only:
        kind, status = kind if kind.may_have_run else errors.Failed, None
    details = {"code": code.name, "message": said}
    return kind(f"The gRPC call ended with {code.name}.", status=status, details=details)
